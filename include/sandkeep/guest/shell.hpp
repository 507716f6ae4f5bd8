#pragma once

#include <string>

#include "sandkeep/guest/launch.hpp"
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
  void keep_state();

  const Launcher& launcher_;
  /// The working directory and then each exported variable, all ended by a NUL.
  std::string state_;
};

}  // namespace sandkeep::guest
