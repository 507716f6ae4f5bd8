#pragma once

#include <functional>

#include "sandkeep/config/config_file.hpp"

namespace sandkeep::transport {

/// Serves the state folder until it is stopped. Calls `on_ready` once clients can connect, or at
/// once if another daemon already serves them. On SIGTERM it exits, and leaves the sandboxes
/// running for the next daemon to adopt.
void run_daemon(config::ConfigFile& config, const std::function<void()>& on_ready);

}  // namespace sandkeep::transport
