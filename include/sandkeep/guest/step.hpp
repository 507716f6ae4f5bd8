#pragma once

#include <optional>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/guest/output_capture.hpp"
#include "sandkeep/guest/process_table.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

/// A step, from its arrival until the daemon has stored its result.
struct Step {
  StepRequest request;
  std::string code;
  StepResult result;
  std::string previews;
  std::optional<OutputCapture> output;

  /// Set while the step's code runs: which processes are its own, and how to tell it to stop.
  ProcessFilter owns;
  std::function<void(Duration since_asked)> interrupt;

  /// Why the step was told to stop, if it was.
  std::optional<Status> stop_reason;
  bool finished = false;
  Condition changed;

  void begin(ProcessFilter own_processes) {
    owns = std::move(own_processes);
    changed.notify_all();
  }

  void stop(Status reason) {
    if (!stop_reason) stop_reason = reason;
    changed.notify_all();
  }
};

}  // namespace sandkeep::guest
