#pragma once

#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/machine.hpp"

namespace sandkeep::sandbox {

enum class Urgency : std::uint8_t {
  background,  ///< Steps go on meanwhile.
  thorough,    ///< Saves all that can be saved; steps wait.
};

/// Puts a sandbox's files and variables safely on disk. The record names a snapshot only after it
/// and the files are flushed, and the one before is removed only after that.
class Snapshots {
 public:
  Snapshots(Host& host, SandboxRecord& record, const Folders& folders, Machine& machine);

  Task<> take(Urgency urgency);
  /// Keeps the current snapshot in place, and the next from starting.
  Task<Turnstile::Turn> hold() { return turns_.enter(); }
  [[nodiscard]] bool under_way() const { return turns_.occupied(); }

  /// Whether a fresh interpreter would lack nothing after loading the current snapshot.
  [[nodiscard]] bool complete() const;

 private:
  Task<std::optional<guest::SnapshotReport>> write_draft(std::string name, Urgency urgency);

  Host& host_;
  SandboxRecord& record_;
  const Folders& folders_;
  Machine& machine_;
  Turnstile turns_;
};

/// Makes the record say what the snapshot holds, now that no process has the variables, and
/// returns what that costs.
guest::Notices fall_back_on_snapshot(SandboxRecord& record);

}  // namespace sandkeep::sandbox
