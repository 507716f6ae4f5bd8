#pragma once

#include <string>
#include <vector>

namespace sandkeep::config {

class TableReader;

/// The accounts that may use something.
struct Audience {
  std::vector<std::string> accounts;

  [[nodiscard]] bool includes(const std::string& account) const;
};

/// Reads the key `accounts`, whose default is the local account alone.
Audience read_audience(TableReader& table);

}  // namespace sandkeep::config
