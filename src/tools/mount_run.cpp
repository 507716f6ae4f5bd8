#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/runs.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::size_t max_runs_listed = 300;
constexpr int max_entries_shown = 40;

std::string describe_runs(const std::map<std::string, fs::path>& runs) {
  if (runs.empty()) {
    return "There are no runs to mount. The user can offer data by running `sandkeep runs add "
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

Task<Reply> mount_run(Call& call) {
  const std::shared_ptr<const config::Config> config = call.registry.host().config.checked();
  const std::string name = call.text("run");
  if (name.empty()) {
    co_await call.open_sandbox();
    co_return Reply{.text = describe_runs(co_await off_loop(
                        [&] { return sandbox::list_runs(*config, call.account); }))};
  }

  const sandbox::Run run =
      co_await off_loop([&] { return sandbox::find_run(*config, call.account, name); });
  co_await call.wake();
  co_await call.sandbox->mount_run(run.name, run.folder);
  const std::string path = fs::path(guest::layout::runs) / run.name;
  const Frame top =
      co_await call.ask("read", {{{"path", path}, {"offset", 1}, {"limit", max_entries_shown}}});
  Reply reply{.text = fmt::format("Mounted read-only at {}:\n{}", path, top.payload)};
  if (top.body.at("more")) reply.advice = "… and more; read_file lists the rest.";
  co_return reply;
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
           "it lists the runs on offer. This is the only way to the user's files.",
       .parameters = {sandbox_parameter(),
                      {"run", mcp::Type::string, mcp::Need::optional,
                       "The run's name, as listed. Leave it out to get the list."}},
       .effect = mcp::Effect::additive,
       .idempotent = true},
      mount_run};
}

}  // namespace sandkeep::tools
