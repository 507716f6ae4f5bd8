#include "sandkeep/config/audience.hpp"

#include <unistd.h>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

bool Audience::includes(const std::string& account) const {
  return is_listed(accounts, account);
}

Audience read_audience(TableReader& table) {
  // The members of a socket_group read root's file, and must not take its defaults for their own.
  const bool is_guest =
      ::geteuid() != 0 && !table.document()["socket_group"].value_or(std::string()).empty();
  Audience audience{{is_guest ? "root" : local_account()}};
  table.read("accounts", audience.accounts);
  return audience;
}

}  // namespace sandkeep::config
