#pragma once

#include <functional>

#include "sandkeep/config/config_file.hpp"
#include "sandkeep/web/listener.hpp"

namespace sandkeep::transport {

/// Serves the state folder until it is stopped. Calls `on_ready` once clients can connect, or at
/// once if another daemon already serves them. On SIGTERM it exits, and leaves the sandboxes
/// running for the next daemon to adopt.
void run_daemon(config::ConfigFile& config, const std::function<void()>& on_ready);

/// Takes the local account's first token, which is empty if it has had one before.
using Announcer = std::function<void(const std::string& token)>;

/// The same with HTTP too. It takes the place of a daemon that has none, and throws if there is
/// one that has. With `drain`, SIGTERM gives running steps that long, and hibernates every sandbox.
void run_server(config::ConfigFile& config, web::Listener listener, std::optional<Duration> drain,
                const Announcer& on_ready);

}  // namespace sandkeep::transport
