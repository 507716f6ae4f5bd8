#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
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

std::string describe_earlier_outputs(const Call& call) {
  std::string lines;
  for (const sandbox::SandboxRecord& record :
       sandbox::list_outputs(call.registry.host(), call.account, max_outputs_listed)) {
    if (record.id == call.sandbox->id()) continue;
    const std::string& name = record.details.name;
    const std::string used = format_timestamp(record.last_used_at);
    append_line(lines,
                fmt::format("{}  ({}, {}{})", sandbox::outputs_run_name(record.id),
                            name.empty() ? "unnamed" : dump_json(abbreviate(name)),
                            used.substr(0, used.find('T')),
                            record.account == call.account ? "" : ", from " + record.account));
  }
  if (lines.empty()) return {};
  return "The latest outputs of other sandboxes, which mount as runs too (older ones as "
         "outputs-ID):\n" +
         lines;
}

Task<Reply> list_mountable(Call& call, const config::Config& config) {
  co_await call.open_sandbox();
  const sandbox::RunList list =
      co_await off_loop([&] { return sandbox::list_runs(config, call.account); });
  Reply reply;
  if (!list.runs.empty() || list.problems.empty()) reply.text = describe_runs(list.runs);
  for (const std::string& problem : list.problems) append_line(reply.text, problem);
  append_line(reply.text, describe_earlier_outputs(call));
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

Task<Reply> mount_run(Call& call) {
  const std::shared_ptr<const config::Config> config = call.registry.host().config.checked();
  if (call.text("run").empty()) co_return co_await list_mountable(call, *config);

  const std::string name = sandbox::run_name_in(call.text("run"));
  std::optional<sandbox::Run> run = sandbox::find_outputs(call.registry.host(), call.account, name);
  if (!run) run = co_await off_loop([&] { return sandbox::find_run(*config, call.account, name); });
  co_await call.wake();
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
