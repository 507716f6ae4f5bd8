#include "sandkeep/config/serving.hpp"

#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

Serving read_serving(TableReader& top) {
  Serving serving;
  top.read("public_url", serving.public_url);
  top.read("link_lifetime", serving.link_lifetime);
  return serving;
}

}  // namespace sandkeep::config
