#pragma once

#include <string>

#include "sandkeep/base/json.hpp"

namespace sandkeep::config {

class TableReader;

/// Where a secret is kept. It is read at each use, and never stored.
struct SecretSource {
  std::string variable;
  std::string file;

  /// Throws an error that names the place, if the secret is not there.
  [[nodiscard]] std::string read() const;
};
SANDKEEP_JSON(SecretSource, variable, file)

/// Reads `key = { env = "VARIABLE" }` or `key = { file = "PATH" }`.
SecretSource read_secret_source(TableReader& table, const std::string& key);

}  // namespace sandkeep::config
