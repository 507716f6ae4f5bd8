#pragma once

#include <map>
#include <string>

#include "sandkeep/config/config.hpp"

namespace sandkeep::sandbox {

// Both block, since run folders are often on a network.

/// The runs that `account` may mount, with their folders. Where several run folders have a run of
/// one name, the later ones are NAME@2, NAME@3 and so on. Nothing below a run is looked at.
std::map<std::string, fs::path> list_runs(const config::Config& config, const std::string& account);

struct Run {
  std::string name;
  fs::path folder;
};

Run find_run(const config::Config& config, const std::string& account, std::string_view name);

}  // namespace sandkeep::sandbox
