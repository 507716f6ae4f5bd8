#pragma once

// A request for a sandbox that lives on another replica. The two take turns: the one with the
// client begins a visit, and the home answers with the response or asks for a piece of the body.
// Bodies and downloads pass a piece at a time, so neither holds more than one.

#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/web/site.hpp"

namespace sandkeep::web {

inline constexpr const char* visit_service = "visit";
inline constexpr const char* visit_piece_service = "visit piece";
inline constexpr const char* visit_read_service = "visit read";
inline constexpr const char* visit_end_service = "visit end";

/// Has the routes of `home` answer the request. They authenticate it as they would any other. Their
/// response must not be a stream of events.
Task<Response> forward_request(cluster::Peers& peers, cluster::Ordinal home, Request& request);

/// Lets other replicas forward requests to the site's routes.
void offer_routes(cluster::Peers& peers, Site& site);

}  // namespace sandkeep::web
