#pragma once

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

/// A sandbox's secrets as the host has them now.
struct SecretValues {
  guest::NamedValues found;
  /// A sentence on each of the others.
  std::vector<std::string> problems;
};

SecretValues read_secrets(const Details& details);

}  // namespace sandkeep::sandbox
