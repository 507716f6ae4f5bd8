#pragma once

#include <memory>
#include <optional>

#include "sandkeep/base/frames.hpp"
#include "sandkeep/guest/launch.hpp"

namespace sandkeep::guest {

/// One Python process, a kernel or a standby. It is killed with its last owner.
class KernelProcess : public std::enable_shared_from_this<KernelProcess> {
 public:
  static std::shared_ptr<KernelProcess> launch(Launcher& launcher, std::uint32_t hash_seed);

  /// The end of what a launched kernel printed before its first step.
  static std::string startup_messages();

  KernelProcess(Launcher& launcher, pid_t pid, Fd socket);
  KernelProcess(const KernelProcess&) = delete;
  KernelProcess& operator=(const KernelProcess&) = delete;
  ~KernelProcess();

  /// Throws `disconnected` if the process dies first, and `failed` for an error that it reports.
  Task<Json> ask(Json request, Fd attachment = {});
  /// Gives nothing for any failure. The process is kept until it has answered.
  Task<std::optional<Json>> try_asking(std::string operation);

  /// A sleeping copy of this process as it is now.
  Task<std::shared_ptr<KernelProcess>> fork_standby();

  /// Kills the process if need be, and gives its exit code if that can be known.
  Task<std::optional<int>> end();

  void signal(int number) const;
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool alive() const { return !fate_->exit_code && !stream_->peer_gone(); }
  /// As of its last standby. Its variables can then change between steps.
  [[nodiscard]] bool has_threads() const { return has_threads_; }
  [[nodiscard]] bool busy() const { return turns_.occupied(); }

 private:
  struct Fate {
    std::optional<int> exit_code;
    Condition known;
  };

  Launcher& launcher_;
  pid_t pid_;
  std::shared_ptr<FrameStream> stream_;
  std::shared_ptr<Fate> fate_ = std::make_shared<Fate>();
  Turnstile turns_;
  bool has_threads_ = false;
};

}  // namespace sandkeep::guest
