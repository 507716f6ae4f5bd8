#pragma once

// What the bucket's catalogue says of one sandbox. Add members with defaults, and rename nothing.

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::backup {

/// Covers the bucket's layout, its claims, its catalogue and its archives.
inline constexpr int format_version = 1;

/// One archive.
struct Part {
  std::string object;
  std::string fingerprint;
  std::uint64_t bytes = 0;

  bool operator==(const Part&) const = default;
};
SANDKEEP_JSON(Part, object, fingerprint, bytes)

using Parts = std::map<std::string, Part>;

/// The moment that a sandbox's parts show.
struct Moment {
  /// See `stamp_of`. Empty if the sandbox has no copy.
  std::string stamp;
  std::int64_t at_ms = 0;
  sandbox::StepNumber step = 0;
  sandbox::StepNumber variables_step = 0;
  /// It was frozen or checkpointed, and its processes are not in the copy.
  bool had_processes = false;
};
SANDKEEP_JSON(Moment, stamp, at_ms, step, variables_step, had_processes)

struct Entry {
  // These follow the sandbox even while it is awake, so that a loss can be told.
  std::string account;
  std::vector<std::string> granted_to;
  sandbox::Phase phase = sandbox::Phase::live;
  std::int64_t created_at_ms = 0;
  std::int64_t last_used_at_ms = 0;
  std::int64_t closed_at_ms = 0;
  sandbox::StepNumber last_step = 0;
  /// It has been used or has closed since it was copied.
  bool behind = true;

  /// As of the copy, if there is one and the sandbox is not purged.
  sandbox::Details details;
  Moment copy;
  Parts parts;

  [[nodiscard]] bool copied() const { return !copy.stamp.empty(); }
};
SANDKEEP_JSON(Entry, account, granted_to, phase, created_at_ms, last_used_at_ms, closed_at_ms,
              last_step, behind, details, copy, parts)

/// The key of the one entry that is no sandbox's, and of its one part: the other databases.
inline constexpr const char* databases_key = "databases";

inline std::int64_t to_ms(Timestamp time) {
  return time.time_since_epoch().count();
}

inline Timestamp from_ms(std::int64_t ms) {
  return Timestamp(Duration(ms));
}

}  // namespace sandkeep::backup
