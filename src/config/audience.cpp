#include "sandkeep/config/audience.hpp"

#include <algorithm>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

bool Audience::includes(const std::string& account) const {
  return std::ranges::any_of(
      accounts, [&](const std::string& name) { return name == account || name == "*"; });
}

Audience read_audience(TableReader& table) {
  Audience audience{{local_account()}};
  table.read("accounts", audience.accounts);
  return audience;
}

}  // namespace sandkeep::config
