#include "sandkeep/guest/shell.hpp"

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::string_view state_end{"\0end", 4};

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

bool is_set_by_bash(std::string_view variable) {
  return variable.starts_with("SHLVL=") || variable.starts_with("_=");
}

}  // namespace

Shell::Shell(const Launcher& launcher)
    : launcher_(launcher), state_(try_read_file(layout::shell_state).value_or("")) {}

Command Shell::command(std::vector<std::string> arguments) const {
  Command command{.arguments = std::move(arguments), .directory = layout::workspace};
  command.arguments.insert(command.arguments.begin(), "/bin/bash");
  const std::vector<std::string_view> state = split(state_, '\0');
  std::error_code missing;
  if (!state.empty()) {
    command.environment.emplace(state.begin() + 1, state.end());
    std::erase_if(*command.environment, is_set_by_bash);
    if (fs::is_directory(state.front(), missing)) command.directory = state.front();
  }
  if (command.directory == layout::workspace) fs::create_directories(command.directory, missing);
  return command;
}

Task<> Shell::run(Step& step) {
  if (step.code.contains('\0')) fail(ErrorCode::invalid, "bash cannot run code with a NUL in it");
  write_file(script_file(), step.code);
  fs::remove(state_report());

  Command bash = launcher_.shepherded(command({"-c", step_driver(), "bash"}));
  if (const std::string left = state_.substr(0, state_.find('\0'));
      !left.empty() && bash.directory != left) {
    step.result.notices.notes.push_back(fmt::format(
        "The working directory {} is gone, so this step ran in {}.", left, layout::workspace));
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
  keep_state();
}

void Shell::keep_state() {
  std::string state = try_read_file(state_report()).value_or("");
  if (!state.ends_with(state_end)) return;
  state.resize(state.size() - state_end.size() + 1);
  if (state == state_) return;
  state_ = std::move(state);
  try {
    const fs::path draft = fs::path(layout::shell_state) += ".new";
    fs::create_directories(draft.parent_path());
    write_file(draft, state_);
    fs::rename(draft, layout::shell_state);
  } catch (const std::exception& error) {
    // A full disk must not fail the step that frees it.
    fmt::print(stderr, "{}\n", error.what());
  }
}

}  // namespace sandkeep::guest
