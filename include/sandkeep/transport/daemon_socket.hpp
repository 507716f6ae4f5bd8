#pragma once

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/frames.hpp"

namespace sandkeep::transport {

inline constexpr FrameLimits daemon_limits{.body = 128 * mib, .payload = 16 * mib};

/// Replaces any socket that a dead daemon left. Only the holder of the lock may call it.
Fd listen_for_clients(const fs::path& state_dir);
/// An empty Fd if no daemon listens.
Fd dial_daemon(const fs::path& state_dir);

}  // namespace sandkeep::transport
