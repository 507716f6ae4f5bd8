#pragma once

// An account's sandboxes on all replicas, as the operator sees and changes them.

#include "sandkeep/accounts/directory.hpp"

namespace sandkeep::accounts {

struct Use {
  std::uint64_t sandboxes = 0;
  std::uint64_t awake = 0;
  std::uint64_t closed = 0;
  std::uint64_t memory = 0;
  std::uint64_t disk = 0;
  /// In milliseconds.
  std::int64_t last_used_at = 0;

  Use& operator+=(const Use& more);
};
SANDKEEP_JSON(Use, sandboxes, awake, closed, memory, disk, last_used_at)

/// Each replica answers with a Use for each account's name.
Task<cluster::Answers> survey_use(Directory& directory);
Use total_use(const cluster::Answers& survey, const std::string& account);

// These throw unless every replica has done its part, and may be repeated.
Task<std::uint64_t> count_live_everywhere(Directory& directory, std::string account);
/// Returns each one's Slumber by ID.
Task<Json> end_everywhere(Directory& directory, std::string account);
/// Those that ended at `since` or later. Returns their IDs.
Task<Json> reopen_everywhere(Directory& directory, std::string account, Timestamp since);
Task<> transfer_everywhere(Directory& directory, std::string from, std::string to);
/// The same, on this replica alone.
Task<> transfer_durably(sandbox::Registry& registry, std::string from, std::string to);

void offer_holdings(Directory& directory);

}  // namespace sandkeep::accounts
