#include "sandkeep/tools/toolbox.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/automations.hpp"

namespace sandkeep::tools {
namespace {

constexpr const char* instructions =
    R"(sandkeep gives you a Linux sandbox with Python (pandas, numpy, scipy, matplotlib) and bash. Its variables, files, packages and mounts stay between calls and between chats, until {} after its last use.

- One sandbox for each chat. Pass sandbox_id "new" in your first call, and from then on the ID that results end with. Use another sandbox only if the user gives its ID or name; never pick one from the `status` list yourself.
- Tell the user the ID once data is loaded: with it they can go on in another chat.
- Load data once, and reuse the variables. When resuming, call `status` first to see what is there.
- The user's data folders are "runs". `mount_run` lists them, and mounts one read-only at once whatever its size. Read runs in place; do not copy them or paste their data.
- Print summaries, not data. Long output is cut and stored whole in a file.
- A long step answers `running` and goes on. Wait for it with `status`, and do not send it again. To stop it, use `interrupt`, which keeps the data. Use `end_sandbox` only when the user asks for that.
- Work in /workspace. Put results in /outputs, which outlives the sandbox.
- `pip install` and `apt-get install` work, and what they install stays. Other hosts are as the operator's network policy allows; a refusal says so. `clone_repo` fetches git repositories.
- Guides for common jobs are in /skills.)";

const std::vector<Tool>& all_tools() {
  static const std::vector<Tool> tools{run_script_tool(), bash_tool(),       read_file_tool(),
                                       write_file_tool(), clone_repo_tool(), mount_run_tool(),
                                       interrupt_tool(),  status_tool(),     new_sandbox_tool(),
                                       end_sandbox_tool()};
  return tools;
}

}  // namespace

mcp::Catalog catalog(const config::Config& config) {
  const std::chrono::days days = std::chrono::floor<std::chrono::days>(config.retention);
  const std::string retention =
      days == config.retention ? count_of(days.count(), "day") : format_duration(config.retention);
  mcp::Catalog catalog{"sandkeep", SANDKEEP_VERSION, fmt::format(instructions, retention)};
  for (const Tool& tool : all_tools()) catalog.tools.push_back(tool.spec);
  catalog.prompts = [prompts = automation_prompts(config)] { return prompts; };
  return catalog;
}

Task<mcp::ToolResult> call_tool(sandbox::Registry& registry, std::string account, std::string name,
                                Json arguments, std::shared_ptr<rpc::Exchange> exchange) {
  Call call{.registry = registry,
            .account = std::move(account),
            .exchange = std::move(exchange),
            .deadline = deadline_in(registry.host().config.current()->inline_wait),
            .tool = name};
  Reply reply;
  try {
    const auto tool =
        std::ranges::find(all_tools(), name, [](const Tool& each) { return each.spec.name; });
    if (tool == all_tools().end()) {
      fail(ErrorCode::not_found,
           "The running daemon is older and has no {}; `sandkeep stop` renews it.", name);
    }
    call.arguments = mcp::parse_arguments(tool->spec, std::move(arguments));
    reply = co_await tool->run(call);
  } catch (const std::exception& error) {
    reply = {.text = std::string(utf8_prefix(error.what(), 8000)),
             .status = guest::Status::error,
             .is_error = true};
  }
  // Looking does not use up what the next real call must be told.
  if (call.use && call.exchange->attended()) {
    guest::Notices notices = call.sandbox->take_notices();
    notices.add(reply.notices);
    reply.notices = std::move(notices);
  }
  co_return to_result(std::move(reply), call.sandbox ? call.sandbox->id() : "");
}

}  // namespace sandkeep::tools
