#include "sandkeep/guest/shell.hpp"

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

fs::path script_file() {
  return fs::path(layout::scratch) / "step.sh";
}

fs::path state_report() {
  return fs::path(layout::scratch) / "shell-state";
}

/// One line, so that bash's messages give the step's own line numbers. The state is reported both
/// on exit and after the last command, since the step may set its own EXIT trap. It goes through
/// `env`, so an environment too large to start programs with is never kept.
std::string step_driver() {
  return fmt::format(
      R"(__keep() {{ local status=$?; set +eux; {{ printf '%s\0' "$PWD" && /usr/bin/env -0 && )"
      R"(printf end; }} >|{}; __keep() {{ return; }}; return $status; }} 2>/dev/null; )"
      R"sh(trap '{{ __keep; }} 2>/dev/null' EXIT; eval "$(<{})"; {{ __keep; }} 2>/dev/null)sh",
      state_report().native(), script_file().native());
}

}  // namespace

Shell::Shell(const Launcher& launcher)
    : launcher_(launcher),
      context_(ProcessContext::load(layout::shell_state).value_or(prepared_context())) {}

Command Shell::command(std::vector<std::string> arguments) const {
  Command command{.arguments = std::move(arguments),
                  .environment = context_.environment(),
                  .directory = context_.directory};
  command.arguments.insert(command.arguments.begin(), "/bin/bash");
  if (std::error_code missing; !fs::is_directory(command.directory, missing)) {
    command.directory = layout::workspace;
    fs::create_directories(command.directory, missing);
  }
  return command;
}

Command Shell::command_for(const StepRequest& request) const {
  if (request.number != setup_step) return command({"-c", step_driver(), "bash"});
  std::vector<std::string> arguments = ProcessContext{.variables = request.variables}.environment();
  arguments.insert(arguments.begin(), {layout::run_setup, script_file(), state_report()});
  return command(std::move(arguments));
}

Task<> Shell::run(Step& step) {
  if (step.code.contains('\0')) fail(ErrorCode::invalid, "bash cannot run code with a NUL in it");
  write_file(script_file(), step.code);
  fs::remove(state_report());

  Command bash = launcher_.shepherded(command_for(step.request));
  if (bash.directory != context_.directory) {
    step.result.notices.notes.push_back(
        fmt::format("The working directory {} is gone, so this step ran in {}.",
                    masked(context_.directory), layout::workspace));
  }
  Pipe exit_report = make_pipe();
  Fd output = step.output.value().take_writer();
  bash.descriptors = {{1, output.get()}, {2, output.get()}, {3, exit_report.writer.get()}};
  const pid_t shepherd = spawn(bash);
  output.close();
  exit_report.writer.close();
  step.begin([shepherd](const ProcessTable& table, const ProcessInfo& process) {
    return process.pid != shepherd && in_family(table, process, shepherd);
  });

  co_await readable(exit_report.reader.get());
  step.result.exit_code = reported_exit_code(exit_report.reader).value_or(128 + SIGKILL);
  step.result.status = step.result.exit_code == 0 ? Status::ok : Status::error;
  keep_context(step.request.number);
}

void Shell::keep_context(StepNumber step) {
  std::optional<ProcessContext> left =
      ProcessContext::reported(try_read_file(state_report()).value_or(""));
  if (!left) return;
  left->withheld = context_.withheld;
  if (left == context_) return;
  context_ = std::move(*left);
  if (step == setup_step) {
    context_.store(layout::setup_context);
    return;
  }
  try {
    context_.store(layout::shell_state);
  } catch (const std::exception& error) {
    // A full disk must not fail the step that frees it.
    fmt::print(stderr, "{}\n", error.what());
  }
}

}  // namespace sandkeep::guest
