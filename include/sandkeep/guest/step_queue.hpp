#pragma once

#include <deque>
#include <map>
#include <memory>

#include "sandkeep/guest/interpreter.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/limit_guard.hpp"
#include "sandkeep/guest/output_watch.hpp"
#include "sandkeep/guest/packages.hpp"
#include "sandkeep/guest/shell.hpp"

namespace sandkeep::guest {

/// Runs steps one at a time, and keeps each result until the daemon has stored it, so that a step
/// needs no daemon while it runs.
class StepQueue {
 public:
  StepQueue(Interpreter& interpreter, Shell& shell, LimitGuard& guard, const Launcher& launcher);

  void submit(const StepRequest& request, std::string code);
  /// Waits for the step's result. Throws `not_found` for a step that never arrived.
  Task<Frame> collect(StepNumber number);
  /// The step's output so far.
  StepResult peek(StepNumber number);

  /// Stops the step if it runs, and drops it if it waits.
  void cancel(StepNumber number);
  /// Ends the running step as an error, and says why in its result.
  void halt(const std::string& why);

  OutputWatch& outputs() { return outputs_; }
  PackageWatch& packages() { return packages_; }

 private:
  std::shared_ptr<Step> find(StepNumber number);
  Task<> work();
  Task<> perform(std::shared_ptr<Step> step);
  void explain_ending(Step& step, bool memory_ran_out) const;

  Interpreter& interpreter_;
  Shell& shell_;
  LimitGuard& guard_;
  const Launcher& launcher_;
  std::map<StepNumber, std::shared_ptr<Step>> steps_;
  std::deque<std::shared_ptr<Step>> waiting_;
  std::shared_ptr<Step> running_;
  Condition arrived_;
  OutputWatch outputs_{layout::outputs};
  PackageWatch packages_;
};

}  // namespace sandkeep::guest
