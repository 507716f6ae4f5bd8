#include "sandkeep/guest/process_table.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <set>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::uint64_t ms_per_tick = 10;

std::uint64_t current_tick() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return (now.tv_sec * 1000 + now.tv_nsec / 1'000'000) / ms_per_tick;
}

pid_t last_pid() {
  const std::string load = try_read_file("/proc/loadavg").value_or("");
  return static_cast<pid_t>(leading_number(std::string_view(load).substr(load.rfind(' ') + 1)));
}

}  // namespace

std::optional<ProcessInfo> parse_stat(pid_t pid, std::string_view stat) {
  // The command's name may hold spaces and brackets, so fields count from its last bracket.
  const std::size_t name_end = stat.rfind(')');
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::string_view name = stat.substr(0, name_end).substr(stat.find('(') + 1);
  const std::vector<std::string_view> fields = split(stat.substr(name_end + 1), ' ');
  const auto field = [&](std::size_t number) { return leading_number(fields.at(number - 3)); };
  const ProcessInfo process{.pid = pid,
                            .parent = static_cast<pid_t>(field(4)),
                            .group = static_cast<pid_t>(field(5)),
                            .session = static_cast<pid_t>(field(6)),
                            .state = fields.front().front(),
                            .is_helper = field(4) == 1 && name == "agent",
                            .is_standby = name == "kernel-standby",
                            .threads = field(20),
                            .cpu_ms = (field(14) + field(15) + field(16) + field(17)) * ms_per_tick,
                            .started_at_tick = field(22),
                            .resident_bytes = field(24) * ::getpagesize()};
  constexpr std::uint64_t exiting_flag = 0x4;
  const bool ending = (field(9) & exiting_flag) != 0 || process.state == 'Z';
  if (ending && process.threads <= 1) return std::nullopt;
  return process;
}

bool under_gvisor() {
  static const bool gvisor = last_pid() == 0;
  return gvisor;
}

pid_t fork_count() {
  if (!under_gvisor()) return last_pid();
  return static_cast<pid_t>(list_folder(open_path("/proc", O_RDONLY)).size());
}

ProcessTable scan_processes() {
  ProcessTable table;
  for (const std::string& name : list_folder(open_path("/proc", O_RDONLY))) {
    const auto pid = static_cast<pid_t>(leading_number(name));
    if (pid <= 1) continue;
    if (const auto process = parse_stat(pid, process_file(pid, "stat"))) table[pid] = *process;
  }
  return table;
}

std::string process_file(pid_t process, std::string_view name) {
  return try_read_file(fmt::format("/proc/{}/{}", process, name)).value_or("");
}

std::string command_line(pid_t process) {
  std::string line = process_file(process, "cmdline");
  std::ranges::replace(line, '\0', ' ');
  // A step's subshells carry the whole driver script as their command line.
  return line.starts_with("/bin/bash -c __keep") ? "bash" : abbreviate(masked(line), 60);
}

bool in_family(const ProcessTable& table, const ProcessInfo& process, pid_t ancestor) {
  pid_t next = process.pid;
  // Bounded, since a scan is no snapshot and a reused ID could close a loop.
  for (std::size_t hops = table.size(); hops > 0 && next != ancestor; --hops) {
    const auto found = table.find(next);
    if (found == table.end()) return false;
    next = found->second.parent;
  }
  return next == ancestor;
}

ProcessEpoch::ProcessEpoch() {
  if (!under_gvisor()) {
    tick_ = current_tick();
    last_pid_ = last_pid();
    return;
  }
  // The newest process stands for the present.
  for (const auto& [pid, process] : scan_processes()) {
    if (!precedes(process)) continue;
    tick_ = process.started_at_tick;
    last_pid_ = pid;
  }
}

bool ProcessEpoch::precedes(const ProcessInfo& process) const {
  return std::pair(process.started_at_tick, process.pid) > std::pair(tick_, last_pid_);
}

std::vector<pid_t> signal_processes(const ProcessFilter& chosen, int signal) {
  const ProcessTable table = scan_processes();
  std::vector<pid_t> signalled;
  std::set<pid_t> spared_groups{0, 1};
  for (const auto& [pid, process] : table) {
    if (chosen(table, process)) {
      signalled.push_back(pid);
    } else {
      spared_groups.insert(process.group);
    }
  }
  // A signal to a whole group also reaches those born since the scan, which is how a fork bomb
  // lives.
  std::set<pid_t> targets;
  for (const pid_t pid : signalled) {
    const pid_t group = table.at(pid).group;
    targets.insert(spared_groups.contains(group) ? pid : -group);
  }
  for (const pid_t target : targets) ::kill(target, signal);
  return signalled;
}

Task<std::vector<pid_t>> stop_processes(ProcessFilter chosen) {
  constexpr int max_rounds = 200;
  std::set<pid_t> stopped;
  for (int round = 0; round < max_rounds; ++round) {
    const std::size_t before = stopped.size();
    for (const pid_t pid : signal_processes(chosen, SIGSTOP)) stopped.insert(pid);
    if (stopped.size() == before) break;
    co_await sleep_for(Duration(1));
  }
  co_return std::vector(stopped.begin(), stopped.end());
}

Task<> kill_processes(ProcessFilter chosen) {
  for (const pid_t pid : co_await stop_processes(std::move(chosen))) ::kill(pid, SIGKILL);
}

}  // namespace sandkeep::guest
