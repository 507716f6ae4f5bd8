#pragma once

// What both ends of a hop agree on. A call's body has its `request`, and a `ticket` that names it
// if someone waits for it. `abandoned` and `cancelled` list the tickets of earlier calls whose
// callers have since left or cancelled. Replicas of two releases meet in an upgrade, so only add to
// this, and to the services.

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/cluster/homes.hpp"

namespace sandkeep::cluster {

using Exchange = std::shared_ptr<rpc::Exchange>;

/// Above all that a client may send or be sent, since a frame past them would cost every caller
/// the connection.
inline constexpr FrameLimits hop_limits{.body = 512 * mib, .payload = 64 * mib};

/// Answers with the replica's Load. With `wait`, only after `pulse_interval` or as it stops.
inline constexpr const char* pulse_service = "pulse";
inline constexpr Duration pulse_interval{1000};

struct Load {
  /// It takes new sandboxes.
  bool open = false;
  /// The share of its memory or of its disk that is free, whichever is less.
  double room = 0;
};
SANDKEEP_JSON(Load, open, room)

/// Throws `unavailable`, for a call that has not been run.
[[noreturn]] inline void fail_to_reach(Ordinal replica, std::string_view reason) {
  fail(ErrorCode::unavailable,
       "Replica {} of this server cannot be reached just now ({}). Nothing was done, and what it "
       "holds is not lost. Try the same again shortly.",
       replica, reason);
}

}  // namespace sandkeep::cluster
