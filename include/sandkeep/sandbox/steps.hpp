#pragma once

#include <map>
#include <memory>

#include "sandkeep/base/rpc.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

class Sandbox;

inline constexpr std::size_t max_code_bytes = 8 * mib;
inline constexpr std::size_t max_queued_steps = 100;

/// Numbers a sandbox's steps, follows each through the agent, and records how it ends. No step
/// depends on the call that started it.
class Steps {
 public:
  explicit Steps(Sandbox& sandbox);

  /// Reads the numbering from the records, and takes up the steps that an earlier daemon left
  /// unfinished.
  void resume();

  /// Queues a step. The same code sent again, while nobody awaits its first run, gets that step.
  /// Cancelling `caller` stops the step only if this call started it.
  StepNumber submit(guest::Language language, std::string code, Duration timeout,
                    const std::shared_ptr<rpc::Exchange>& caller);

  /// An unfinished step with this code, that a caller is thought to wait for.
  [[nodiscard]] std::optional<StepNumber> find_awaited(guest::Language language,
                                                       const std::string& code) const;

  /// The step's record when it ends. At `deadline` its status is `running`, with its output so far.
  Task<StepRecord> await(StepNumber number, Deadline deadline);

  Task<> cancel(std::vector<StepNumber> numbers);
  Task<> tell_agent_to_cancel(std::vector<StepNumber> numbers);
  /// Stops the running step or setup, drops the queued steps, and waits for that until `deadline`.
  Task<std::vector<StepNumber>> interrupt_all(Deadline deadline);
  Task<bool> wait_until_idle(Deadline deadline);

  /// In order; the first is running.
  [[nodiscard]] std::vector<const StepRecord*> unfinished() const;
  [[nodiscard]] StepNumber last_ended() const { return busy() ? open_.begin()->first - 1 : last_; }
  [[nodiscard]] bool busy() const { return !open_.empty(); }
  /// Whether the agent has a step, as against one that waits for the sandbox to wake.
  [[nodiscard]] bool running() const { return busy() && open_.begin()->second->sent; }

 private:
  struct OpenStep {
    StepRecord record;
    /// As it was given, where the record has any secret masked.
    std::string code;
    Duration timeout{};
    /// Alive for as long as the call that awaits the step.
    std::weak_ptr<rpc::Exchange> caller;
    bool sent = false;
    bool cancelled = false;

    [[nodiscard]] bool awaited() const;
  };

  void open(const std::shared_ptr<OpenStep>& step);
  Task<> follow(std::shared_ptr<void> use, std::shared_ptr<OpenStep> step);
  Task<Frame> obtain_result(OpenStep& step);
  void finish(OpenStep& step);

  Sandbox& sandbox_;
  StepNumber last_ = 0;
  std::map<StepNumber, std::shared_ptr<OpenStep>> open_;
  Condition changed_;
};

}  // namespace sandkeep::sandbox
