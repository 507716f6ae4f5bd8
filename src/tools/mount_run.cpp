#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/output_copy.hpp"
#include "sandkeep/sandbox/output_runs.hpp"
#include "sandkeep/tools/run_layouts.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::size_t max_runs_listed = 300;
constexpr std::size_t max_outputs_listed = 20;
constexpr int max_entries_shown = 40;

std::string describe_runs(const std::map<std::string, std::string>& runs) {
  if (runs.empty()) {
    return "There are no data folders to mount. The user can offer data by running `sandkeep runs "
           "add "
           "FOLDER` on the server: each child folder of FOLDER becomes a run.";
  }
  std::string text = count_of(runs.size(), "run") + "; pass one as `run` to mount it:";
  const std::size_t skipped = runs.size() - std::min(runs.size(), max_runs_listed);
  // Runs are mostly named by date, so the last are the likeliest to be wanted.
  if (skipped > 0)
    append_line(text, fmt::format("… {} more, which can be mounted by name", skipped));
  for (auto run = std::next(runs.begin(), static_cast<long>(skipped)); run != runs.end(); ++run) {
    append_line(text, run->first);
  }
  return text;
}

Task<std::string> describe_earlier_outputs(const Call& call) {
  const cluster::Answers outputs =
      co_await sandbox::list_outputs(call.registry.host(), call.account, max_outputs_listed);
  std::string lines;
  for (const Json& each :
       cluster::latest_of(outputs.items(), "used_at_ms", 2 * max_outputs_listed)) {
    if (each.at("id") == call.sandbox->id()) continue;
    const std::string name = each.at("name");
    const std::string owner = each.at("account");
    const std::string used = format_timestamp(Timestamp(Duration(each.at("used_at_ms"))));
    append_line(lines, fmt::format("{}  ({}, {}{})", sandbox::outputs_run_name(each.at("id")),
                                   name.empty() ? "unnamed" : dump_json(abbreviate(name)),
                                   used.substr(0, used.find('T')),
                                   owner == call.account ? "" : ", from " + owner));
  }
  append_line(lines, outputs.gap());
  if (lines.empty()) co_return "";
  co_return "The latest outputs of other sandboxes, which mount as runs too (older ones as "
            "outputs-ID):\n" + lines;
}

Task<Reply> list_mountable(Call& call, const config::Config& config) {
  co_await call.open_sandbox();
  const sandbox::RunList list =
      co_await off_loop([&] { return sandbox::list_runs(config, call.account); });
  Reply reply;
  if (!list.runs.empty() || list.problems.empty()) reply.text = describe_runs(list.runs);
  for (const std::string& problem : list.problems) append_line(reply.text, problem);
  append_line(reply.text, co_await describe_earlier_outputs(call));
  co_return reply;
}

Task<Reply> show_mounted(Call& call, const sandbox::Run& run) {
  const std::string path = fs::path(guest::layout::runs) / run.name;
  const Frame top =
      co_await call.ask("read", {{{"path", path}, {"offset", 1}, {"limit", max_entries_shown}}});
  const Frame probed = co_await call.ask("execute", {{{"arguments", layout_probe(path)}}});
  const std::string origin = sandbox::is_in_bucket(run.source) ? ", from " + run.source : "";
  Reply reply{.text = fmt::format("Mounted read-only at {}{}:\n{}", path, origin, top.payload)};
  if (top.body.at("more")) append_line(reply.text, "… and more; read_file lists the rest.");
  append_line(reply.text, describe_layout(probed.payload));
  co_return reply;
}

Task<Json> copy_and_mount(std::shared_ptr<sandbox::Sandbox> reader, sandbox::Run run) {
  const sandbox::Sandbox::Use in_use = reader->use();
  sandbox::OutputCopy copy(reader->host(), reader->record(),
                           sandbox::sandbox_in_run_name(run.name));
  {
    // Each must count what the one before it wrote.
    const Turnstile::Turn turn = co_await reader->copying_turns().enter();
    co_await copy.refresh();
  }
  co_await reader->mount_run(run.name, run.source);
  co_return Json();
}

Task<Reply> mount_distant_outputs(Call& call, sandbox::Run run) {
  if (!co_await call.await_errand(
          run.source, [&] { return copy_and_mount(call.sandbox, run); }, "Copying the outputs")) {
    co_return Reply{.text = "These outputs are on another replica, and are still being copied.",
                    .advice = "Call mount_run again with the same arguments to wait for that.",
                    .status = guest::Status::running};
  }
  Reply reply = co_await show_mounted(call, run);
  reply.advice =
      "This is a copy, since these outputs are on another replica. To see later changes to them, "
      "call mount_run again.";
  co_return reply;
}

Task<Reply> mount_run(Call& call) {
  const std::shared_ptr<const config::Config> config = call.registry.host().config.checked();
  if (call.text("run").empty()) co_return co_await list_mountable(call, *config);

  const std::string name = sandbox::run_name_in(call.text("run"));
  std::optional<sandbox::Run> run =
      co_await sandbox::find_outputs(call.registry.host(), call.account, name);
  if (!run) run = co_await off_loop([&] { return sandbox::find_run(*config, call.account, name); });
  co_await call.wake();
  if (sandbox::is_outputs(run->source) &&
      !call.directory.peers().is_here(sandbox::sandbox_in_run_name(name))) {
    co_return co_await mount_distant_outputs(call, *run);
  }
  co_await call.sandbox->mount_run(run->name, run->source);
  co_return co_await show_mounted(call, *run);
}

}  // namespace

Tool mount_run_tool() {
  return {
      {.name = "mount_run",
       .title = "Mount a data folder",
       .description =
           "Mount one of the user's data folders (a \"run\": a sequencing run, logs, any "
           "dataset) read-only at /runs/NAME, and show its top level. It is instant at any size "
           "and keeps the variables; read the files in place, never copy them. Without `run`, "
           "it lists the runs on offer, and earlier sandboxes' outputs. This is the only way to "
           "the user's files.",
       .parameters = {sandbox_parameter(),
                      {"run", mcp::Type::string, mcp::Need::optional,
                       "The run's name, as listed. Leave it out to get the list."}},
       .effect = mcp::Effect::additive,
       .idempotent = true},
      mount_run};
}

}  // namespace sandkeep::tools
