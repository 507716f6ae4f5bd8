#pragma once

// What a sandbox takes from the configuration when it is made. Later edits do not reach it.

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

/// What a caller asks of a new sandbox. Empty means the default.
struct Wishes {
  std::string name;
  std::string environment;
  std::string profile;
  std::string network;
  /// A rebuild needs the original's, or its sets would be in another order.
  std::uint32_t hash_seed = 0;
};

std::string new_sandbox_id(const config::Config& config);
/// Those that no two sandboxes share, unless one is a fork of the other.
void draw_random_values(Details& details);

Details details_for_new(const Wishes& wishes, const config::Config& config);
/// Without the parent's contents.
Details details_for_fork(const SandboxRecord& parent, const Wishes& wishes,
                         const config::Config& config);

/// Throws unless `tool` is on an environment's list, or only watches or stops a sandbox.
void require_allowed(const config::ToolList& tools, std::string_view tool,
                     const std::string& environment);
/// The same for the environment that "new" gets, before a sandbox is made.
void require_allowed_in_new(const config::Config& config, std::string_view tool);

}  // namespace sandkeep::sandbox
