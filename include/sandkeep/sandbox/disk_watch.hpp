#pragma once

#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/machine.hpp"

namespace sandkeep::sandbox {

/// Holds a sandbox's disk limit, and the host's reserve, without quotas: it measures the files, and
/// stops what makes them grow past either. It looks often only while the disk is filling.
class DiskWatch {
 public:
  DiskWatch(Host& host, SandboxRecord& record, const Folders& folders, Machine& machine);

  void note_activity() { stale_ = true; }
  [[nodiscard]] bool due() const;
  Task<> measure();

  /// Counts `bytes` more until the next measurement, or throws if they would not fit.
  void reserve(std::uint64_t bytes);
  /// Says what to do while the sandbox is over its limit; otherwise empty.
  [[nodiscard]] std::string warning() const;

 private:
  /// Why `more` bytes do not fit; empty if they do.
  [[nodiscard]] std::string shortage(std::uint64_t more) const;
  [[nodiscard]] std::string outputs_shortage(std::uint64_t more) const;
  [[nodiscard]] std::uint64_t free_bytes() const;

  Host& host_;
  SandboxRecord& record_;
  const Folders& folders_;
  Machine& machine_;
  bool stale_ = false;
  Deadline measured_at_ = Deadline::clock::now();
  Deadline::duration cost_{};
  std::uint64_t free_then_;
  std::optional<std::uint64_t> outputs_used_;
};

}  // namespace sandkeep::sandbox
