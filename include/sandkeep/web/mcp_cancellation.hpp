#pragma once

// A cancellation comes in a POST of its own, which may reach another replica than its request did.

#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/web/mcp_post.hpp"

namespace sandkeep::web {

/// Cancels the job that `wanted` means, as in `McpPost::find_jobs`, if it means just one. Clients
/// with no session all count their requests alike, and a guess could stop the wrong step.
void cancel_anywhere(cluster::Peers& peers, BusyPosts& busy, const Json& wanted);

void offer_cancellation(cluster::Peers& peers, BusyPosts& busy);

}  // namespace sandkeep::web
