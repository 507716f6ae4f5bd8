#pragma once

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/frames.hpp"
#include "sandkeep/config/config.hpp"

namespace sandkeep::transport {

inline constexpr FrameLimits daemon_limits{.body = 128 * mib, .payload = 32 * mib};

/// Replaces any socket that a dead daemon left. Only the holder of the lock may call it. The socket
/// is for this user, and for `socket_group` if that is set.
Fd listen_for_clients(const config::Config& config);
/// Connects to this user's own daemon. An empty Fd if none listens.
Fd dial_daemon(const fs::path& state_dir);

/// Whether the daemon of this configuration is root's, and this user only a member of its group.
bool is_guest_of(const config::Config& config);
/// Connects to that daemon, or throws.
Fd dial_system_daemon(const config::Config& config);

}  // namespace sandkeep::transport
