#pragma once

#include <optional>
#include <string>

#include "sandkeep/base/files.hpp"

namespace sandkeep::container {

/// A running container, held by its first process, which unlike a process ID cannot come to mean
/// another. Dropping this leaves the container running.
class Container {
 public:
  /// Notes in `folder` which process a runtime has just started there.
  static Container record(const fs::path& folder, pid_t pid);
  /// The container that `record` noted, if it still runs.
  static std::optional<Container> find(const fs::path& folder);

  [[nodiscard]] bool running() const;
  [[nodiscard]] const Fd& process() const { return process_; }
  [[nodiscard]] Fd user_namespace() const;

  /// Moves this thread, for good, into the container's network.
  void enter_network() const;
  /// Likewise into its mounts, with its root as this thread's.
  void enter_mounts() const;
  /// Returns when every process in it is gone. Blocks.
  void kill() const;

 private:
  explicit Container(pid_t pid);

  pid_t pid_;
  Fd process_;
};

}  // namespace sandkeep::container
