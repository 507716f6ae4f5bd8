#pragma once

// Where things are by default: in the system's folders for root, and the XDG ones for a user.

#include "sandkeep/base/files.hpp"

namespace sandkeep::config {

inline constexpr const char* system_config_path = "/etc/sandkeep/config.toml";
inline constexpr const char* system_state_dir = "/var/lib/sandkeep/state";

/// The system's for a member of its `socket_group` who has no file and no sandboxes of their own.
fs::path default_config_path();
fs::path default_state_dir();
fs::path default_images_dir();

}  // namespace sandkeep::config
