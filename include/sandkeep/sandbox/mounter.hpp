#pragma once

#include <memory>

#include "sandkeep/base/async.hpp"
#include "sandkeep/container/container.hpp"
#include "sandkeep/container/fuse.hpp"

namespace sandkeep::sandbox {

/// The process that serves one mount of a bucket. Like a container it outlives the daemon, and is
/// found again by a note in its `folder`. It ends by itself once the mount is gone and this is
/// dropped. While this is held, a process that stops answering is killed, which frees its readers.
class Mounter {
 public:
  /// Runs `serve` on a thread of its own, and returns once the mount answers.
  static Task<std::shared_ptr<Mounter>> launch(fs::path folder,
                                               std::function<container::FuseMount()> serve);
  /// Takes up the one that serves `target` in `container`. Null if it is gone.
  static Task<std::shared_ptr<Mounter>> adopt(fs::path folder,
                                              const container::Container& container,
                                              fs::path target);
  /// Ends the one that is noted in `folder`, if any, and removes the folder. Blocks.
  static void stop(const fs::path& folder);

  Mounter(container::Container process, Fd tree);

  [[nodiscard]] bool running() const { return process_->running(); }
  [[nodiscard]] const Fd& tree() const { return tree_; }

 private:
  using Process = std::shared_ptr<const container::Container>;

  static Task<bool> answers(std::shared_ptr<Mounter> mounter);
  static Task<> watch(std::weak_ptr<Mounter> watched, Process process);

  Process process_;
  Fd tree_;
};

}  // namespace sandkeep::sandbox
