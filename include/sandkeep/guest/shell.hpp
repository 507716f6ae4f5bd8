#pragma once

#include <string>

#include "sandkeep/guest/launch.hpp"
#include "sandkeep/guest/process_context.hpp"
#include "sandkeep/guest/step.hpp"

namespace sandkeep::guest {

/// Runs each bash step in a new shell that starts where the last one ended. No shell lives between
/// steps, so none can be wedged, and hibernation has nothing to lose.
class Shell {
 public:
  explicit Shell(const Launcher& launcher);

  Task<> run(Step& step);

  /// A bash command in the working directory and environment that the last step left.
  [[nodiscard]] Command command(std::vector<std::string> arguments) const;

 private:
  [[nodiscard]] Command command_for(const StepRequest& request) const;
  void keep_context(StepNumber step);

  const Launcher& launcher_;
  ProcessContext context_;
};

}  // namespace sandkeep::guest
