#pragma once

#include "sandkeep/accounts/directory.hpp"

namespace sandkeep::transport {

/// Offers this daemon's services, and if it is one of several replicas, joins the others. Throws if
/// its state folder is another replica's.
void join_replicas(accounts::Directory& directory);

/// For `sandkeep replicas`. A single machine has none.
Task<Frame> describe_replicas(accounts::Directory& directory);

/// The replica that is to serve a request on the daemon's socket.
cluster::Ordinal replica_for_operation(cluster::Peers& peers, const std::string& account,
                                       const std::string& name, const Json& body);

}  // namespace sandkeep::transport
