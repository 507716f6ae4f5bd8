#pragma once

// The skills as MCP resources, `skill://NAME/PATH`, and through the skills extension. Every account
// has the same ones.

#include "sandkeep/tools/jobs.hpp"

namespace sandkeep::tools {

/// `skills/list`, `skills/get`, `resources/directory/read`, or `resources/read` of a skill's file.
bool is_skill_job(const mcp::Job& job);
Task<Json> do_skill_job(accounts::Directory& directory, const accounts::Identity& caller,
                        const mcp::Job& job);

/// Each SKILL.md, as an entry of `resources/list`.
Task<Json> list_skill_resources(std::shared_ptr<const config::Config> config);

}  // namespace sandkeep::tools
