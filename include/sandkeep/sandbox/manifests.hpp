#pragma once

#include <functional>
#include <map>
#include <optional>

#include "sandkeep/sandbox/machine.hpp"
#include "sandkeep/sandbox/package_lists.hpp"

namespace sandkeep::sandbox {

class OutputWriter;

/// Knows how a sandbox's packages differ from its image's, and keeps that in its outputs. The agent
/// only says when they last changed; they are read when that is later than the last reading.
class Manifests {
 public:
  Manifests(Host& host, const SandboxRecord& record, const Folders& folders, Machine& machine);

  /// Whether `after_step` has anything to do or to wait for.
  bool due(std::int64_t changed_at_ms);
  /// These two log a failure, and leave it to the next occasion.
  Task<> after_step(const StepRecord& step);
  Task<> between_steps(std::int64_t changed_at_ms, StepNumber after_step);

  /// The agent takes whatever appears in `/outputs` during a step for that step's work. This takes
  /// what was written from here off its list.
  void leave_out_own_files(StepRecord& step);

  /// Asks the agent how the packages differ from the image's, and writes nothing.
  Task<Packages> measure();
  /// Writes the manifests for what the setup script installed, here or in a cached layer.
  Task<> adopt_setup();

  /// As last read.
  const Packages& changes();

  /// Brings the manifests up to date, and then has `work`, which gets every installed package,
  /// write more outputs off the loop.
  Task<> publish(std::function<void(OutputWriter&, const Packages& installed)> work);

 private:
  struct Reading {
    std::int64_t at_ms = 0;
    Packages changes;
  };

  Reading& reading();
  Task<> refresh(std::int64_t settled_at_ms, StepNumber after_step, bool by_next_step);
  Task<> store(Reading reading);
  Task<> write_outputs(std::function<void(OutputWriter&)> work);
  [[nodiscard]] Task<Packages> image_packages() const;

  Host& host_;
  const SandboxRecord& record_;
  const Folders& folders_;
  Machine& machine_;
  std::optional<Reading> reading_;
  /// When each path in `/outputs` was last written, for as long as a step may overlap with that.
  std::map<std::string, Timestamp> written_at_;
  Turnstile turns_;
};

}  // namespace sandkeep::sandbox
