#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "sandkeep/base/async.hpp"

namespace sandkeep::guest {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  char state = 'R';
  /// One of the agent's own helpers, such as a shepherd.
  bool is_helper = false;
  /// By its name, which it has before the agent learns of it and until it is gone.
  bool is_standby = false;
  std::uint64_t threads = 0;
  /// With that of its reaped children.
  std::uint64_t cpu_ms = 0;
  std::uint64_t started_at_tick = 0;
  std::uint64_t resident_bytes = 0;
};

/// The sandbox's live processes, without the agent.
using ProcessTable = std::map<pid_t, ProcessInfo>;
using ProcessFilter = std::function<bool(const ProcessTable&, const ProcessInfo&)>;

/// Reads /proc/PID/stat. Nothing if the process is gone or going.
std::optional<ProcessInfo> parse_stat(pid_t pid, std::string_view stat);

/// gVisor's /proc lacks the newest process ID and most counts of memory and I/O.
bool under_gvisor();

ProcessTable scan_processes();

/// A file under /proc/PID, or nothing if the process is gone.
std::string process_file(pid_t process, std::string_view name);
/// Shortened to fit in a message.
std::string command_line(pid_t process);

/// Whether `process` is `ancestor` or descends from it.
bool in_family(const ProcessTable& table, const ProcessInfo& process, pid_t ancestor);

/// A number that is cheap to learn, and moves by one for each process that is added.
pid_t fork_count();

/// A moment, against which processes can be dated.
class ProcessEpoch {
 public:
  ProcessEpoch();
  [[nodiscard]] bool precedes(const ProcessInfo& process) const;

 private:
  std::uint64_t tick_ = 0;
  /// Ticks are 10 ms long; process IDs order what happens within one.
  pid_t last_pid_ = 0;
};

/// Returns the IDs of those chosen.
std::vector<pid_t> signal_processes(const ProcessFilter& chosen, int signal);

/// Stops the chosen processes, and those that they fork meanwhile. Returns their IDs.
Task<std::vector<pid_t>> stop_processes(ProcessFilter chosen);
/// Stops them all before it kills any, or a fork bomb would refill each freed place.
Task<> kill_processes(ProcessFilter chosen);

}  // namespace sandkeep::guest
