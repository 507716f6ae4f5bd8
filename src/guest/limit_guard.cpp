#include "sandkeep/guest/limit_guard.hpp"

#include <algorithm>
#include <csignal>
#include <set>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/memory_use.hpp"

namespace sandkeep::guest {
namespace {

std::string cgroup_file(const char* version_2, const char* version_1) {
  static const bool unified = fs::exists("/sys/fs/cgroup/cgroup.controllers");
  return try_read_file(fs::path("/sys/fs/cgroup") / (unified ? version_2 : version_1)).value_or("");
}

std::uint64_t bytes_written(pid_t process) {
  return field_of(process_file(process, "io"), under_gvisor() ? "wchar:" : "write_bytes:");
}

}  // namespace

LimitGuard::LimitGuard(const Limits& limits, Interpreter& interpreter)
    : limits_(limits), interpreter_(interpreter) {
  start(watch_memory());
  start(watch_processes());
}

void LimitGuard::set_busy(bool busy) {
  busy_ = busy;
  if (busy) became_busy_.notify_all();
}

std::uint64_t LimitGuard::memory_in_use() const {
  if (!limits_.in_cgroup) return total_memory();
  const std::string sizes = cgroup_file("memory.stat", "memory/memory.stat");
  return field_of(sizes, "anon") + field_of(sizes, "rss") + field_of(sizes, "shmem");
}

std::uint64_t LimitGuard::estimate_memory(const ProcessTable& table) const {
  if (limits_.in_cgroup || under_gvisor()) return memory_in_use();
  std::uint64_t bytes = 0;
  for (const auto& [pid, process] : table) {
    if (interpreter_.serves_standby(table, process)) continue;
    bytes += anonymous_memory(pid);
  }
  return bytes;
}

std::uint64_t LimitGuard::memory_kills() const {
  if (!limits_.in_cgroup) return own_kills_;
  return field_of(cgroup_file("memory.events", "memory/memory.oom_control"), "oom_kill");
}

Task<> LimitGuard::watch_memory() {
  // Looking again before the fastest writer could have filled the room that is left.
  constexpr std::uint64_t fastest_growth_per_ms = 8 * mib;
  constexpr Duration at_rest{250};
  const std::uint64_t high_water = limits_.memory - std::min(limits_.memory / 5, 2 * gib);
  for (;;) {
    std::uint64_t in_use = limits_.in_cgroup ? high_water : most_memory();
    const Deadline began = Deadline::clock::now();
    if (in_use >= high_water) in_use = memory_in_use();
    const auto cost = std::chrono::ceil<Duration>(Deadline::clock::now() - began);
    if (in_use >= high_water) co_await relieve_memory(in_use);
    const std::uint64_t room = high_water - std::min(in_use, high_water);
    co_await sleep_for(std::max(Duration(room / fastest_growth_per_ms), 3 * cost));
    co_await became_busy_.wait([&] { return busy_; }, deadline_in(std::max(at_rest, 30 * cost)));
  }
}

Task<> LimitGuard::relieve_memory(std::uint64_t in_use) {
  // A standby that pins little is worth more alive: it can keep what no snapshot can.
  const std::uint64_t worth_releasing = std::max(std::min(limits_.memory / 32, gib / 2), 24 * mib);
  if (Deadline::clock::now() >= release_again_at_ &&
      co_await failure_of(interpreter_.release_pinned_memory(in_use, worth_releasing))) {
    release_again_at_ = deadline_in(std::chrono::seconds(30));
  }
  if (!limits_.in_cgroup && in_use > limits_.memory && memory_in_use() > limits_.memory) {
    const pid_t victim = kill_greediest();
    // Until it is gone its memory still counts, and would cost a second process its life.
    const Deadline patience = deadline_in(std::chrono::seconds(5));
    while (scan_processes().contains(victim) && Deadline::clock::now() < patience) {
      co_await sleep_for(Duration(5));
    }
    co_await sleep_for(Duration(50));
  }
}

/// Chooses as Linux would.
pid_t LimitGuard::kill_greediest() {
  std::pair<std::uint64_t, pid_t> worst;
  for (const auto& [pid, process] : scan_processes()) {
    if (process.is_helper) continue;
    const std::uint64_t bias = leading_number(process_file(pid, "oom_score_adj"));
    worst = std::max(worst, {process.resident_bytes + bias * (limits_.memory / 1000), pid});
  }
  if (worst.second != 0 && ::kill(worst.second, SIGKILL) == 0) ++own_kills_;
  return worst.second;
}

Task<> LimitGuard::watch_processes() {
  const int worth_a_scan = static_cast<int>(std::min<std::uint64_t>(limits_.processes / 16, 32));
  for (pid_t scanned_at = 0;; co_await sleep_for(Duration(40))) {
    // Under gVisor each look costs milliseconds, which an idle sandbox should not spend.
    if (under_gvisor()) {
      co_await became_busy_.wait([&] { return busy_; }, deadline_in(std::chrono::seconds(1)));
    }
    const pid_t newest = fork_count();
    if (std::abs(newest - scanned_at) < worth_a_scan) continue;
    scanned_at = newest;
    co_await end_runaway_job();
  }
}

/// A job that takes every process slot leaves no way to run the step that would end it. One that
/// forks until memory runs out stalls the agent too, so it is ended just before.
Task<> LimitGuard::end_runaway_job() {
  constexpr std::uint64_t crowd = 64;
  constexpr std::uint64_t memory_to_double = 512 * kib;
  const ProcessTable table = scan_processes();
  std::map<pid_t, std::uint64_t> sessions;
  std::uint64_t threads = 0;
  for (const auto& [pid, process] : table) {
    ++sessions[process.session];
    threads += process.threads;
  }
  const bool out_of_slots = threads >= limits_.processes - limits_.processes / 10;
  for (const auto [session, processes] : sessions) {
    if (out_of_slots && processes > limits_.processes / 2) {
      notices_.add({{fmt::format("A job was killed because it reached the limit of {} processes.",
                                 limits_.processes)}});
    } else if (processes >= crowd &&
               estimate_memory(table) + processes * memory_to_double > limits_.memory) {
      notices_.add(
          {{fmt::format("A job was killed because its many processes were about to exhaust "
                        "the memory limit of {}.",
                        format_size(limits_.memory))}});
    } else {
      continue;
    }
    co_await end_session(session);
  }
}

Task<> LimitGuard::end_session(pid_t session) {
  co_await kill_processes([&](const ProcessTable& table, const ProcessInfo& process) {
    return process.session == session && !process.is_helper &&
           !interpreter_.is_kernel(process.pid) && !interpreter_.serves_standby(table, process);
  });
}

Task<> LimitGuard::end_writing_jobs(std::string why) {
  std::map<pid_t, std::uint64_t> before;
  // A step that starts meanwhile, perhaps to free space, is in a new session.
  std::set<pid_t> suspects;
  for (const auto& [pid, process] : scan_processes()) {
    before[pid] = bytes_written(pid);
    suspects.insert(process.session);
  }
  co_await sleep_for(Duration(200));
  const ProcessTable table = scan_processes();
  for (const auto& [pid, process] : table) {
    const bool spared = !suspects.contains(process.session) || process.is_helper ||
                        interpreter_.is_kernel(pid) || interpreter_.serves_standby(table, process);
    if (spared || bytes_written(pid) <= before[pid] || ::kill(pid, 0) != 0) continue;
    notices_.notes.push_back(fmt::format("The job `{}` was killed. {}", command_line(pid), why));
    co_await end_session(process.session);
  }
}

}  // namespace sandkeep::guest
