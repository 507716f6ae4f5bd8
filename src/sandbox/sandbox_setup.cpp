// How a Sandbox runs its environment's setup script. Nothing else enters the sandbox until that has
// ended, so what it wrote can be shared with others, begun again, or discarded.

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {
namespace {

using guest::Status;

std::string end_of_output(const Setup& setup) {
  const std::string_view end = trim(utf8_suffix(setup.output, 1500));
  return end.empty() ? "" : fmt::format(" Its output ends:\n{}", end);
}

std::string describe_failure(const Setup& setup) {
  return fmt::format(
      "Warning: the environment's setup script {}. Nothing was rolled back, but the sandbox may "
      "lack what it was to provide.{}",
      setup.exit_code > 0 ? fmt::format("exited with code {}", setup.exit_code) : "was stopped",
      end_of_output(setup));
}

}  // namespace

void Sandbox::refuse_if_discarded() const {
  const Setup& setup = record_.details.setup;
  if (setup.status != Status::timeout) return;
  fail(ErrorCode::not_found,
       "Sandbox {} was discarded, and no step ran in it: the setup script of the environment `{}` "
       "reached its timeout of {} (setup_timeout). The operator must mend that.{}",
       id(), record_.details.environment, format_duration(Duration(setup.timeout_ms)),
       end_of_output(setup));
}

Pending<bool> Sandbox::begin_setup() {
  if (setting_up()) return setup_run_.value();
  setup_interrupted_ = false;
  return setup_run_.emplace(run_setup(use()));
}

Task<bool> Sandbox::run_setup(Use in_use) {
  const Use until_done = std::move(in_use);
  co_await power_on();
  Setup setup = record_.details.setup;
  guest::StepResult result{.status = Status::interrupted};
  if (!setup_interrupted_) {
    // An agent that an earlier daemon sent this to answers for that run.
    const guest::StepRequest request{guest::setup_step, guest::Language::bash, setup.timeout_ms,
                                     guest::setup_step - 1, setup.variables};
    result = (co_await machine_.ask("run", {request, setup.script})).body;
  }
  result.notices.add(machine_.take_refusals());
  setup.status = result.status == Status::running ? Status::crashed : result.status;
  setup.exit_code = result.exit_code;
  setup.output = utf8_prefix(result.output, 4 * guest::max_inline_characters);
  append_line(setup.output, utf8_prefix(join(result.notices.notes, "\n"), 2000));

  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (setup.status == Status::interrupted || setup.status == Status::timeout) {
    co_await abandon_setup(std::move(setup));
  } else {
    co_await keep_setup(std::move(setup));
  }
  co_return true;
}

Task<> Sandbox::abandon_setup(Setup setup) {
  co_await machine_.destroy();
  go_cold("");
  if (setup.status == Status::interrupted) {
    fail(ErrorCode::unavailable,
         "The environment's setup script was interrupted. The next call starts it afresh.");
  }
  record_.details.setup = std::move(setup);
  mark_closed(Phase::ended);
  co_await off_loop([doomed = discard_contents()] { container::remove_tree(doomed); });
  refuse_if_discarded();
}

Task<> Sandbox::keep_setup(Setup setup) {
  const guest::Vitals left =
      (co_await machine_.ask("vitals", {}, deadline_in(std::chrono::seconds(30)))).body;
  setup.packages = co_await manifests_.measure();
  // A layer holds no process, and nothing of /dev/shm or /outputs.
  if (setup.status == Status::ok && left.jobs.empty() && !left.files_in_memory &&
      fs::is_empty(folders_.outputs)) {
    co_await machine_.destroy();
    go_cold("");
    setup = co_await host_.setups.add(std::move(setup), folders_.upper, host_.now());
  } else {
    co_await off_loop([&] { flush_file_system(folders_.home); });
  }
  if (setup.status != Status::ok) record_.details.notices.notes.push_back(describe_failure(setup));
  record_.details.setup = std::move(setup);
  save();
  // Or a power cut could bring the setup back, which begins by wiping the sandbox's files.
  co_await host_.records.flush();
  start(host_.setups.remove_unused(host_.now()));
  co_await manifests_.adopt_setup();
}

Task<> Sandbox::interrupt_setup(Deadline deadline) {
  if (!setting_up()) co_return;
  const Pending<bool> run = setup_run_.value();
  setup_interrupted_ = true;
  // Repeated, since the agent may not have the script yet.
  while (!co_await run.wait(deadline_in(Duration(20))) && Deadline::clock::now() < deadline) {
    if (machine_.connected()) co_await failure_of(steps_.tell_agent_to_cancel({guest::setup_step}));
  }
}

}  // namespace sandkeep::sandbox
