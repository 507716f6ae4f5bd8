#include "sandkeep/base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/memory_file.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {
namespace {

class SpawnSettings {
 public:
  explicit SpawnSettings(const Command& command) {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawnattr_init(&attributes_);
    assign_descriptors(command.descriptors);
    if (!command.directory.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions_, command.directory.c_str());
    }
    sigset_t signals;
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                                 (command.own_session ? POSIX_SPAWN_SETSID : 0));
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  [[nodiscard]] const posix_spawn_file_actions_t* actions() const { return &actions_; }
  [[nodiscard]] const posix_spawnattr_t* attributes() const { return &attributes_; }

 private:
  void assign_descriptors(const std::map<int, int>& descriptors) {
    for (const auto [theirs, ours] : descriptors) {
      ::posix_spawn_file_actions_adddup2(&actions_, ours, theirs);
    }
    int next = 0;
    for (; next <= STDERR_FILENO || descriptors.contains(next); ++next) {
      if (descriptors.contains(next)) continue;
      ::posix_spawn_file_actions_addopen(&actions_, next, "/dev/null", O_RDWR, 0);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, next);
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string content_of(const Fd& file) {
  return read_all(rewound(file), 16 * mib);
}

/// Leaves the child to be reaped.
bool child_ends_within(pid_t child, Duration timeout) {
  if (const Fd exit_notice = exit_notice_of(child)) {
    pollfd exited{.fd = exit_notice.get(), .events = POLLIN};
    return TEMP_FAILURE_RETRY(::poll(&exited, 1, static_cast<int>(timeout.count()))) > 0;
  }
  // gVisor has no such descriptors.
  const Deadline deadline = deadline_in(timeout);
  for (Duration pause{1}; Deadline::clock::now() < deadline;
       pause = std::min(pause + Duration(1), Duration(100))) {
    siginfo_t ending{};
    ::waitid(P_PID, child, &ending, WEXITED | WNOHANG | WNOWAIT);
    if (ending.si_pid != 0) return true;
    std::this_thread::sleep_for(pause);
  }
  return false;
}

}  // namespace

pid_t spawn(const Command& command) {
  const SpawnSettings settings(command);
  const std::vector<char*> arguments = null_terminated(command.arguments);
  const std::vector<char*> environment =
      command.environment ? null_terminated(*command.environment) : std::vector<char*>();
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments.front(), settings.actions(), settings.attributes(),
                     arguments.data(), command.environment ? environment.data() : environ);
  if (error != 0) fail_with_errno(error, "run", command.arguments.front());
  return child;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for_exit(pid_t child) {
  int status = 0;
  check(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)), "wait for a process");
  return exit_code_of(status);
}

Finished run(Command command, Duration timeout, std::string_view input) {
  const Fd source = memory_file(input);
  const Fd output = memory_file();
  const Fd errors = memory_file();
  command.descriptors.insert({{0, source.get()}, {1, output.get()}, {2, errors.get()}});
  const pid_t child = spawn(command);
  if (!child_ends_within(child, timeout)) {
    ::kill(command.own_session ? -child : child, SIGKILL);
    wait_for_exit(child);
    fail(ErrorCode::failed, "{} did not finish within {}", command.arguments.front(),
         format_duration(timeout));
  }
  const int exit_code = wait_for_exit(child);
  return {exit_code, content_of(output), content_of(errors)};
}

std::string run_checked(Command command, Duration timeout, std::string_view input) {
  const std::string program = command.arguments.front();
  Finished finished = run(std::move(command), timeout, input);
  if (finished.exit_code == 0) return std::move(finished.output);
  const std::string_view message = utf8_suffix(trim(finished.errors), 2000);
  if (!message.empty()) fail(ErrorCode::failed, "{}", message);
  fail(ErrorCode::failed, "{} exited with code {}", program, finished.exit_code);
}

std::optional<fs::path> find_program(std::string_view program) {
  const std::string folders = environment_variable("PATH") + ":/usr/bin:/usr/sbin:/sbin";
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path candidate = fs::path(folder) / program;
    if (::access(candidate.c_str(), X_OK) == 0) return fs::absolute(candidate);
  }
  return std::nullopt;
}

std::string environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

}  // namespace sandkeep
