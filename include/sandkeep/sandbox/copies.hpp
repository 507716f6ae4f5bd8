#pragma once

#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

struct CopiesReport {
  std::string place;
  /// Why nothing can be copied now; empty if all is well.
  std::string problem;
  /// Sandboxes at rest whose copy is not yet complete.
  std::uint64_t due = 0;
  /// Why some of those could not be copied, by ID.
  std::map<std::string, std::string> failed;
  /// Restored sandboxes whose files are still in the bucket only.
  std::uint64_t to_fetch = 0;
  /// When the bucket last had all records; 0 if not since this daemon started.
  std::int64_t in_step_at_ms = 0;
};
SANDKEEP_JSON(CopiesReport, place, problem, due, failed, to_fetch, in_step_at_ms)

/// The copies of a daemon's sandboxes that are kept elsewhere. After a restore a sandbox's record
/// is here before its files are, and until those are too, nothing may look at the sandbox.
class Copies {
 public:
  virtual ~Copies() = default;

  /// Throws `unavailable` if another daemon has taken these sandboxes over.
  virtual void require_charge() const = 0;

  /// Whether the sandbox's files are here. If not, it sends for them.
  virtual bool summon(const std::string& id) = 0;
  /// Returns when they are here, when that has failed, or at `deadline`.
  virtual Task<> fetch(std::string id, Deadline deadline) = 0;
  /// Throws `unavailable`, with the reason, unless they are here.
  virtual void require_here(const std::string& id) = 0;
  /// What to add when an ID is unknown; empty unless this daemon may have forgotten some.
  [[nodiscard]] virtual std::string caveat() const = 0;

  /// How far a sandbox's copy has come.
  virtual Json describe(const SandboxRecord& record) = 0;
  virtual CopiesReport report() = 0;
  /// Tries the bucket now. With `wait`, returns when each copy that is due is committed or has
  /// failed.
  virtual Task<CopiesReport> catch_up(bool wait) = 0;
  /// The same for a daemon whose sandboxes are all hibernated, and which is about to exit. Another
  /// may then take its place at once.
  virtual Task<CopiesReport> sign_off() = 0;
};

/// A line for each thing that is wrong; empty if none is.
std::string describe_problems(const CopiesReport& report);

}  // namespace sandkeep::sandbox
