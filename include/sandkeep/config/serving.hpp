#pragma once

#include <string>

#include "sandkeep/base/units.hpp"

namespace sandkeep::config {

class TableReader;

/// How `sandkeep serve` meets the network.
struct Serving {
  std::string public_url;
  Duration link_lifetime = std::chrono::minutes(15);
};

/// Reads its keys from the top of the document.
Serving read_serving(TableReader& top);

}  // namespace sandkeep::config
