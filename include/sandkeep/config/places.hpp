#pragma once

// Where things are by default: in the system's folders for root, and the XDG ones for a user.

#include "sandkeep/base/files.hpp"

namespace sandkeep::config {

fs::path default_config_path();
fs::path default_state_dir();
fs::path default_images_dir();

}  // namespace sandkeep::config
