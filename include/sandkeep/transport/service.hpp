#pragma once

#include <functional>

#include "sandkeep/accounts/directory.hpp"

namespace sandkeep::transport {

/// What clients of the daemon's socket may ask, as the Unix user `user`: the tools, and the
/// operations of the command line. `on_stopped` is called when every sandbox has been put to sleep.
Task<rpc::Handler> make_service(accounts::Directory& directory, uid_t user,
                                std::function<void()> on_stopped);

/// Lets other replicas pass on what their own sockets are asked.
void offer_operations(accounts::Directory& directory);

}  // namespace sandkeep::transport
