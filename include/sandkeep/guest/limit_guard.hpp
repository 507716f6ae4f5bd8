#pragma once

#include "sandkeep/guest/interpreter.hpp"

namespace sandkeep::guest {

/// Acts before the sandbox's memory and process limits hurt its variables, and holds the memory
/// limit itself where no cgroup does.
class LimitGuard {
 public:
  LimitGuard(const Limits& limits, Interpreter& interpreter);

  /// Memory is watched more closely while a step runs.
  void set_busy(bool busy);

  /// `memory_in_use`, or near it where that is slow to learn.
  [[nodiscard]] std::uint64_t estimate_memory(const ProcessTable& table) const;
  /// A running count of processes killed for want of memory.
  [[nodiscard]] std::uint64_t memory_kills() const;
  [[nodiscard]] std::uint64_t memory_limit() const { return limits_.memory; }

  /// Kills the background jobs that are writing to disk, and has the next result say `why`.
  Task<> end_writing_jobs(std::string why);

  Notices take_notices() { return std::exchange(notices_, {}); }

 private:
  /// Memory that cannot be reclaimed, so without the page cache.
  [[nodiscard]] std::uint64_t memory_in_use() const;
  Task<> watch_memory();
  Task<> relieve_memory(std::uint64_t in_use);
  pid_t kill_greediest();
  Task<> watch_processes();
  Task<> end_runaway_job();
  Task<> end_session(pid_t session);

  Limits limits_;
  Interpreter& interpreter_;
  bool busy_ = false;
  Condition became_busy_;
  std::uint64_t own_kills_ = 0;
  /// After a release fails, as on a full disk, the kernel is left in peace until then.
  Deadline release_again_at_;
  Notices notices_;
};

}  // namespace sandkeep::guest
