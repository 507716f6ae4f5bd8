#pragma once

// MCP's tasks extension. A task is a step under another name, `SANDBOX.STEP`, so it has no record
// of its own: it lasts as long as the step's, and belongs to the sandbox's account.

#include "sandkeep/tools/jobs.hpp"

namespace sandkeep::tools {

/// The task that stands for a call's result, if the call left a step of its own running.
std::optional<Json> task_for(sandbox::Registry& registry, const std::string& account,
                             std::string_view tool, const mcp::ToolResult& result);

/// `tasks/get`, `tasks/update` and `tasks/cancel`.
Task<Json> do_task_job(accounts::Directory& directory, const accounts::Identity& caller,
                       const mcp::Job& job);

}  // namespace sandkeep::tools
