#pragma once

#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::sandbox {

/// What became of a dump or a restore whose daemon died before it could tell the records. Each is
/// marked before it begins. A mark counts only until the next boot, since nothing here is flushed.
class Checkpoint {
 public:
  explicit Checkpoint(const Folders& folders) : folders_(folders) {}

  void mark_dump() const;
  void mark_restore() const;
  [[nodiscard]] bool marked() const;
  /// From now on only the records can say that there is a checkpoint to resume.
  void unmark() const;

  /// Does what the dead daemon would have done next, once runc has ended and no container is known
  /// to run. Then a restored container can be found, and the mark remains only if the checkpoint
  /// is whole and no process has run on from it. Blocks, and needs a thread of its own.
  void finish() const;
  /// Blocks.
  void remove() const;

 private:
  [[nodiscard]] fs::path mark(std::string_view action) const;
  void take_up_restored(pid_t process) const;

  const Folders& folders_;
};

}  // namespace sandkeep::sandbox
