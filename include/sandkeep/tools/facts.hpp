#pragma once

// What is known of sandboxes, as the JSON that `--json` prints and the explorer reads.

#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::tools {

/// idle, busy, frozen, hibernated, ended or expired.
std::string state_of(sandbox::Sandbox& sandbox);

/// A line's worth on one sandbox.
Json summarize(sandbox::Registry& registry, const sandbox::SandboxRecord& stored);
/// The same on each of an account's sandboxes in one phase, last used first.
Json summarize(sandbox::Registry& registry, const std::string& account, sandbox::Phase phase,
               std::int64_t limit);

/// All that is known of one sandbox. Never wakes it.
Task<Json> examine(sandbox::Sandbox& sandbox);

}  // namespace sandkeep::tools
