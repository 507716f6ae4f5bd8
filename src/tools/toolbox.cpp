#include "sandkeep/tools/toolbox.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/tools/automations.hpp"
#include "sandkeep/tools/connector_calls.hpp"
#include "sandkeep/tools/memories.hpp"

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
- Work in /workspace. Put results in /outputs, which outlives the sandbox. Package manifests are kept there for you, and `export` adds a notebook and a handoff. `share_file` gives the user a file, or takes one in.
- `pip install` and `apt-get install` work, and what they install stays. Other hosts are as the operator's network policy allows; a refusal says so. `clone_repo` fetches git repositories.
- Before an analysis (logs, run QC, single-cell, spatial and more), list /skills and read the SKILL.md that fits.)";

const std::vector<Tool>& all_tools() {
  static const std::vector<Tool> tools{
      run_script_tool(),  bash_tool(),        read_file_tool(),  write_file_tool(),
      clone_repo_tool(),  mount_run_tool(),   interrupt_tool(),  status_tool(),
      new_sandbox_tool(), end_sandbox_tool(), share_file_tool(), export_tool(),
      remember_tool(),    recall_tool(),      find_tools_tool(), call_tool_tool()};
  return tools;
}

const Tool& find_tool(const std::string& name) {
  const auto tool =
      std::ranges::find(all_tools(), name, [](const Tool& each) { return each.spec.name; });
  if (tool != all_tools().end()) return *tool;
  fail(ErrorCode::not_found,
       "The running daemon is older and has no {}; `sandkeep stop` renews it.", name);
}

/// What a call was about besides its sandbox, in words that hold no code and no content.
std::string subject_of(const Call& call, const Reply& reply) {
  if (reply.facts.contains("step")) return "step " + dump_json(reply.facts["step"]);
  if (reply.facts.contains("memory_id")) return reply.facts["memory_id"];
  if (call.arguments.contains("path")) return guest::layout::resolve(call.text("path"));
  if (call.arguments.contains("tool")) return abbreviate(call.text("tool"), 200);
  return call.arguments.contains("run") ? call.text("run") : "";
}

}  // namespace

mcp::Catalog catalog(const config::Config& config, const std::string& account) {
  const std::chrono::days days = std::chrono::floor<std::chrono::days>(config.retention);
  const std::string retention =
      days == config.retention ? count_of(days.count(), "day") : format_duration(config.retention);
  mcp::Catalog catalog{"sandkeep", SANDKEEP_VERSION, fmt::format(instructions, retention)};
  for (const Tool& tool : all_tools()) {
    catalog.tools.push_back(tool.spec);
    if (!config.accounts.may_use_tool(account, tool.spec.name))
      catalog.unlisted.insert(tool.spec.name);
  }
  advertise_connectors(config.connectors.names_for(account), catalog);
  advertise_memory(config.memory, catalog);
  std::vector<mcp::Prompt> prompts = automation_prompts(config);
  std::erase_if(prompts, [&](const mcp::Prompt& prompt) {
    return !config.accounts.may_use_environment(account,
                                                config.automations.at(prompt.name).environment);
  });
  catalog.prompts = [prompts] { return prompts; };
  return catalog;
}

Task<mcp::ToolResult> call_tool(accounts::Directory& directory, accounts::Identity caller,
                                std::string name, Json arguments,
                                std::shared_ptr<rpc::Exchange> exchange) {
  Call call{.directory = directory,
            .registry = directory.registry(),
            .account = caller.account,
            .exchange = std::move(exchange),
            .deadline = deadline_in(directory.config()->inline_wait),
            .arguments = Json::object(),
            .tool = name};
  const Deadline arrival = Deadline::clock::now();
  Reply reply;
  std::string outcome;
  try {
    const Tool& tool = find_tool(name);
    call.arguments = mcp::parse_arguments(tool.spec, std::move(arguments));
    directory.require(caller, name);
    if (call.text("language") == "bash") directory.require(caller, "bash");
    if (call.registry.host().copies) {
      for (const char* key : {"sandbox_id", "fork_of"}) {
        co_await call.registry.await_files(call.account, call.text(key), call.deadline);
      }
    }
    reply = co_await tool.run(call);
    outcome = Json(reply.status);
  } catch (const std::exception& error) {
    reply = {.text = std::string(utf8_prefix(error.what(), 8000)),
             .status = guest::Status::error,
             .is_error = true};
    outcome = accounts::outcome_of(error);
  }
  const std::string id = call.sandbox ? call.sandbox->id() : "";
  directory.audit(caller,
                  {.name = name,
                   .sandbox = id.empty() ? call.text("sandbox_id") : id,
                   .subject = subject_of(call, reply)},
                  std::move(outcome));

  if (call.use && (name == "new_sandbox" || call.text("sandbox_id") == "new")) {
    co_await brief_new_sandbox(call);
  }
  // Looking does not use up what the next real call must be told. Nor does `running`, which may
  // become a task, whose handle has no text.
  if (call.use && call.exchange->attended()) {
    guest::Notices notices = reply.status == guest::Status::running
                                 ? call.sandbox->record().details.notices
                                 : call.sandbox->take_notices();
    notices.add(reply.notices);
    reply.notices = std::move(notices);
  }
  // A step counts its own time, which may outlast the call, and `status` only waits.
  const bool timed = name != "status" && !reply.facts.contains("step");
  const std::uint64_t time_ms =
      std::chrono::round<Duration>(Deadline::clock::now() - arrival).count();
  mcp::ToolResult result = to_result(std::move(reply), id);
  if (call.sandbox) {
    call.sandbox->count(
        {.calls = 1, .time_ms = timed ? time_ms : 0, .bytes_returned = result.text.size()});
  }
  co_return result;
}

}  // namespace sandkeep::tools
