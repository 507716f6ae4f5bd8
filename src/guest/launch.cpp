#include "sandkeep/guest/launch.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/process_table.hpp"

namespace sandkeep::guest {
namespace {

constexpr int exit_report_fd = 3;

/// Keeps a random few of the allowed processors, so that sandboxes spread over the host.
void keep_processors(unsigned count) {
  cpu_set_t allowed;
  check(::sched_getaffinity(0, sizeof allowed, &allowed), "read the processor set");
  std::random_device random;
  while (std::cmp_greater(CPU_COUNT(&allowed), count)) CPU_CLR(random() % CPU_SETSIZE, &allowed);
  check(::sched_setaffinity(0, sizeof allowed, &allowed), "choose processors");
}

/// `arguments` are the process limit, the nice value, and the command.
[[noreturn]] void become(std::span<char*> arguments, int oom_score) {
  const rlim_t processes = leading_number(arguments[0]);
  const rlimit limit{processes, processes};
  ::setrlimit(RLIMIT_NPROC, &limit);
  ::setpriority(PRIO_PROCESS, 0, static_cast<int>(leading_number(arguments[1])));
  set_oom_score(::getpid(), oom_score);
  ::execvp(arguments[2], &arguments[2]);
  fail_with_errno(errno, "run", arguments[2]);
}

}  // namespace

void set_oom_score(pid_t process, int score) {
  try_write_file(fmt::format("/proc/{}/oom_score_adj", process), std::to_string(score));
}

Launcher::Launcher(const Limits& limits) : limits_(limits) {
  if (limits.processors > 0) keep_processors(limits.processors);
  start(reap());
}

Command Launcher::shepherded(Command command) const {
  return wrapped("shepherd", std::move(command));
}

Command Launcher::limited(Command command) const {
  return wrapped("limited", std::move(command));
}

Command Launcher::wrapped(std::string mode, Command command) const {
  // The agent keeps its own limit and priority, so it still answers during a fork bomb. Only in a
  // cgroup does a low priority cost nothing against the host's other processes.
  const char* nice = limits_.in_cgroup ? "19" : "5";
  command.arguments.insert(command.arguments.begin(), {layout::agent, std::move(mode),
                                                       std::to_string(limits_.processes), nice});
  return command;
}

void Launcher::on_exit(pid_t child, ExitHandler handler) {
  handlers_[child] = std::move(handler);
  if (!handlers_[child]) handlers_.erase(child);
}

Task<> Launcher::reap() {
  asio::signal_set exits(event_loop(), SIGCHLD);
  for (;;) {
    int status = 0;
    // __WNOTHREAD leaves alone the children that other threads wait for themselves.
    const pid_t child = ::waitpid(-1, &status, WNOHANG | __WNOTHREAD);
    if (child <= 0) {
      co_await exits.async_wait(asio::use_awaitable);
    } else if (const auto handler = handlers_.extract(child)) {
      handler.mapped()(exit_code_of(status));
    }
  }
}

std::optional<int> reported_exit_code(const Fd& report) {
  unsigned char exit_code = 128 + SIGKILL;
  if (::read(report.get(), &exit_code, 1) < 0) return std::nullopt;
  return exit_code;
}

int shepherd_main(std::span<char*> arguments) {
  sigset_t signals;
  ::sigfillset(&signals);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const bool reports = ::fcntl(exit_report_fd, F_SETFD, FD_CLOEXEC) == 0;

  const pid_t command = check(::fork(), "start a process");
  if (command == 0) {
    ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    if (::isatty(STDIN_FILENO) != 0) {
      ::setsid();
      ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    } else if (reports) {
      // Not a session: CRIU cannot restore a job whose session's leader has exited.
      ::setpgid(0, 0);
    }
    become(arguments, command_oom_score);
  }
  ::close_range(0, STDERR_FILENO, 0);

  int exit_code = 0;
  int status = 0;
  for (pid_t child = 0; (child = ::wait(&status)) > 0;) {
    if (child != command) continue;
    exit_code = exit_code_of(status);
    if (reports) ::dprintf(Fd(exit_report_fd).get(), "%c", exit_code);
  }
  return exit_code;
}

int limited_main(std::span<char*> arguments) {
  // gVisor hangs up the kernel's whole group if one member ends while another is stopped.
  if (under_gvisor()) std::signal(SIGHUP, SIG_IGN);
  become(arguments, kernel_oom_score);
}

}  // namespace sandkeep::guest
