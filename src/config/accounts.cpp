#include "sandkeep/config/accounts.hpp"

#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

Accounts read_accounts(TableReader& /*top*/) {
  return {};
}

}  // namespace sandkeep::config
