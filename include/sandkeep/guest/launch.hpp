#pragma once

#include <functional>
#include <map>
#include <span>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

// When memory runs out, a command dies before the kernel, and the kernel before its standby. The
// kernel's value lies midway so that size cannot easily overturn either order.
inline constexpr int command_oom_score = 1000;
inline constexpr int kernel_oom_score = 500;
inline constexpr int standby_oom_score = 0;

void set_oom_score(pid_t process, int score);

/// Starts the user's processes under the sandbox's limits, and reaps them and all orphans.
class Launcher {
 public:
  using ExitHandler = std::function<void(int exit_code)>;

  explicit Launcher(const Limits& limits);

  /// Puts `command` under a shepherd: a parent that adopts whatever the command leaves behind, so
  /// that it can be told from other steps' jobs. The shepherd writes the command's exit code to
  /// descriptor 3, if there is one, and exits with it after its last descendant.
  [[nodiscard]] Command shepherded(Command command) const;
  /// Applies the limits alone.
  [[nodiscard]] Command limited(Command command) const;

  /// Calls `handler` when `child`, which need not be ours yet, has been reaped.
  void on_exit(pid_t child, ExitHandler handler);

 private:
  [[nodiscard]] Command wrapped(std::string mode, Command command) const;
  Task<> reap();

  Limits limits_;
  std::map<pid_t, ExitHandler> handlers_;
};

/// What a shepherd has written to the other end of the pipe `report`, which must not block. A
/// killed shepherd counts as a killed command. Nothing while the command runs.
std::optional<int> reported_exit_code(const Fd& report);

// What the agent's program does when a Launcher starts it.
int shepherd_main(std::span<char*> arguments);
int limited_main(std::span<char*> arguments);

}  // namespace sandkeep::guest
