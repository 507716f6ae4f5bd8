#pragma once

// The rules of a sandbox's life, as functions of the time. Nothing here acts.

#include <cstdint>
#include <optional>

#include "sandkeep/base/json.hpp"
#include "sandkeep/config/config.hpp"

namespace sandkeep::sandbox {

/// Stored by number.
enum class Phase : std::uint8_t {
  live = 0,
  ended = 1,
  expired = 2,
  purged = 3,   ///< Only its outputs are left.
  forming = 4,  ///< A fork that is still being copied.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Phase, {{Phase::live, "live"},
                                     {Phase::ended, "ended"},
                                     {Phase::expired, "expired"},
                                     {Phase::purged, "purged"},
                                     {Phase::forming, "forming"}})

/// Stored by number.
enum class Power : std::uint8_t { hibernated = 0, awake = 1, frozen = 2 };

struct Situation {
  Phase phase = Phase::live;
  Power power = Power::hibernated;
  /// A step, a call or a terminal is under way. A working job shows in `last_used_at`.
  bool in_use = false;
  Timestamp last_used_at;
  /// When it expires if unused, or once closed, when it is purged.
  Timestamp due_at;
  /// When the first and the last step ended that no snapshot covers.
  std::optional<Timestamp> first_unsaved_at;
  Timestamp last_unsaved_at;
  /// Keeps background snapshots within a share of the time.
  Timestamp snapshot_rest_until;
};

enum class Duty : std::uint8_t { none, snapshot, hibernate, expire, purge };

Duty duty_at(Timestamp now, const Situation& situation, const config::Config& config);

enum class Way : std::uint8_t { exact, snapshot, frozen };
NLOHMANN_JSON_SERIALIZE_ENUM(Way, {{Way::snapshot, "snapshot"},
                                   {Way::exact, "exact"},
                                   {Way::frozen, "frozen"}})

enum class Force : std::uint8_t {
  none,     ///< Nothing may be lost.
  ordered,  ///< What a snapshot cannot hold may be dropped, and is named.
  discard,  ///< The same, even if no snapshot can be written.
};

/// How to sleep where the exact way is not to be had. Nothing if the sandbox must stay awake.
std::optional<Way> way_to_sleep(Force force, bool snapshot_written, bool snapshot_holds_all);

}  // namespace sandkeep::sandbox
