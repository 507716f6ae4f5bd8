#include "sandkeep/sandbox/lifecycle.hpp"

namespace sandkeep::sandbox {
namespace {

bool snapshot_due(Timestamp now, const Situation& situation, const config::Config& config) {
  // A sandbox that never goes quiet is saved all the same, after this many quiet periods.
  constexpr int longest_delay = 12;
  return situation.first_unsaved_at && now >= situation.snapshot_rest_until &&
         (now >= situation.last_unsaved_at + config.snapshot_after ||
          now >= *situation.first_unsaved_at + longest_delay * config.snapshot_after);
}

}  // namespace

Duty duty_at(Timestamp now, const Situation& situation, const config::Config& config) {
  if (situation.phase == Phase::forming) return Duty::none;
  if (situation.phase != Phase::live) return now >= situation.due_at ? Duty::purge : Duty::none;

  const Duration idle = situation.in_use ? Duration::zero() : now - situation.last_used_at;
  if (!situation.in_use && now >= situation.due_at) return Duty::expire;
  if (situation.power != Power::awake) return Duty::none;
  if (idle >= config.hibernate_after) return Duty::hibernate;
  return snapshot_due(now, situation, config) ? Duty::snapshot : Duty::none;
}

std::optional<Way> way_to_sleep(Force force, bool snapshot_written, bool snapshot_holds_all) {
  if (force == Force::none)
    return snapshot_written && snapshot_holds_all ? Way::snapshot : Way::frozen;
  if (force == Force::ordered && !snapshot_written) return std::nullopt;
  return Way::snapshot;
}

}  // namespace sandkeep::sandbox
