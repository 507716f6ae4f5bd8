#pragma once

// Which replica does what a client asks.

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/mcp/session.hpp"

namespace sandkeep::tools {

/// The home of the sandbox that a call names, or a home for the one that it makes. `call` has the
/// tool's `name` and its `arguments`, unchecked.
cluster::Ordinal replica_for_call(cluster::Peers& peers, const std::string& account,
                                  const Json& call);

/// `do_job`, at the replica where the job belongs.
Task<Json> route_job(accounts::Directory& directory, accounts::Identity caller, mcp::Job job,
                     cluster::Exchange exchange);

/// Has every replica look whether the account's callers are still there, and tell this one of those
/// that have left. False if one could not be asked.
Task<bool> roll_call(cluster::Peers& peers, std::string account);
/// Answers roll calls. `check` looks at the clients of one account.
void answer_roll_calls(cluster::Peers& peers, std::function<void(const std::string&)> check);

/// Lets other replicas route jobs here.
void offer_jobs(accounts::Directory& directory);

}  // namespace sandkeep::tools
