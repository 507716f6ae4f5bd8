#pragma once

// One daemon at a time has a state folder.

#include "sandkeep/base/files.hpp"

namespace sandkeep::transport {

/// The operation that asks a daemon to exit for another's sake. Its only answer is a refusal.
inline constexpr const char* hand_over_operation = "hand_over";

/// Empty if another daemon is serving. One that is starting or exiting is waited for.
Fd lock_state_folder(const fs::path& state_dir);

/// Asks any daemon that is serving to hand over. Throws if it will not.
Fd take_over_state_folder(const fs::path& state_dir);

}  // namespace sandkeep::transport
