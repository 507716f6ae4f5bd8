#pragma once

// What `status`, `sandkeep ls` and `sandkeep show` say: the facts as JSON, and the same in words.

#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::tools {

/// idle, busy, frozen, hibernated, ended or expired.
std::string state_of(sandbox::Sandbox& sandbox);

/// A line's worth on one sandbox.
Json summarize(sandbox::Registry& registry, const sandbox::SandboxRecord& stored);
/// The same on each of an account's sandboxes in one phase, last used first.
Json summarize(sandbox::Registry& registry, const std::string& account, sandbox::Phase phase,
               std::int64_t limit);
std::string describe_summary(const Json& summary);

/// All that is known of one sandbox. Never wakes it.
Task<Json> examine(sandbox::Sandbox& sandbox);
std::string describe_sandbox(const Json& facts);

std::string describe_resources(const container::Resources& resources);

}  // namespace sandkeep::tools
