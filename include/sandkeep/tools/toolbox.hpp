#pragma once

#include "sandkeep/mcp/session.hpp"
#include "sandkeep/tools/call.hpp"

namespace sandkeep::tools {

Tool run_script_tool();
Tool bash_tool();
Tool read_file_tool();
Tool write_file_tool();
Tool clone_repo_tool();
Tool mount_run_tool();
Tool interrupt_tool();
Tool status_tool();
Tool new_sandbox_tool();
Tool end_sandbox_tool();
Tool export_tool();
Tool remember_tool();
Tool recall_tool();
Tool share_file_tool();
Tool find_tools_tool();
Tool call_tool_tool();

/// What the server tells the clients of `account` of itself. Needs no daemon.
mcp::Catalog catalog(const config::Config& config, const std::string& account);

/// Runs a tool if the caller may, and records the call in the audit log. Every failure becomes a
/// result that the model can act on.
Task<mcp::ToolResult> call_tool(accounts::Directory& directory, accounts::Identity caller,
                                std::string name, Json arguments,
                                std::shared_ptr<rpc::Exchange> exchange);

}  // namespace sandkeep::tools
