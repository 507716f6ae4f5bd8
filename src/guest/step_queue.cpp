#include "sandkeep/guest/step_queue.hpp"

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/guest/pictures.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::size_t max_previews = 6;
constexpr std::size_t max_preview_total = 600 * kib;

/// Waits for a reason to stop the step, then asks ever less politely until it has ended.
Task<> enforce_stop(std::shared_ptr<Step> step) {
  constexpr Duration time_to_clean_up{400};
  const auto finished = [&] { return step->finished; };
  // Starting Python and loading the variables do not count against the timeout.
  co_await step->changed.wait([&] { return step->finished || step->stop_reason || step->owns; });
  if (!co_await step->changed.wait([&] { return step->finished || step->stop_reason; },
                                   deadline_in(Duration(step->request.timeout_ms)))) {
    step->stop(Status::timeout);
  }
  const Deadline asked_at = Deadline::clock::now();
  for (bool first = true; !finished(); first = false) {
    const auto waited = std::chrono::floor<Duration>(Deadline::clock::now() - asked_at);
    if (step->interrupt) step->interrupt(waited);
    if (step->owns && first) signal_processes(step->owns, SIGTERM);
    if (step->owns && waited >= time_to_clean_up) co_await kill_processes(step->owns);
    co_await step->changed.wait(finished, deadline_in(Duration(100)));
  }
}

void add_previews(const Launcher& launcher, Step& step) {
  const std::size_t shown = std::min(step.result.figures.size(), max_previews);
  const std::size_t each = std::min(max_picture_bytes, max_preview_total / shown);
  for (Figure& figure : std::span(step.result.figures).first(shown)) {
    try {
      const std::string preview = preview_picture(launcher, figure.path, each);
      figure.preview_bytes = preview.size();
      step.previews += preview;
    } catch (const Error& error) {
      step.result.notices.notes.push_back(
          fmt::format("{} cannot be shown: {}", figure.path, error.what()));
    }
  }
}

void finish(Step& step) {
  step.finished = true;
  step.code = {};
  step.output.reset();
  step.changed.notify_all();
}

}  // namespace

StepQueue::StepQueue(Interpreter& interpreter, Shell& shell, LimitGuard& guard,
                     const Launcher& launcher)
    : interpreter_(interpreter), shell_(shell), guard_(guard), launcher_(launcher) {
  start(work());
}

void StepQueue::submit(const StepRequest& request, std::string code) {
  steps_.erase(steps_.begin(), steps_.upper_bound(request.recorded));
  const auto step = std::make_shared<Step>(request, std::move(code));
  if (!steps_.emplace(request.number, step).second) return;
  waiting_.push_back(step);
  arrived_.notify_all();
}

std::shared_ptr<Step> StepQueue::find(StepNumber number) {
  const auto found = steps_.find(number);
  if (found == steps_.end()) fail(ErrorCode::not_found, "step {} never arrived", number);
  return found->second;
}

Task<Frame> StepQueue::collect(StepNumber number) {
  const std::shared_ptr<Step> step = find(number);
  co_await step->changed.wait([&] { return step->finished; });
  co_return Frame{step->result, step->previews};
}

StepResult StepQueue::peek(StepNumber number) {
  const std::shared_ptr<Step> step = find(number);
  StepResult so_far{.started = step->result.started, .output = step->result.output};
  if (step->output) step->output->log().describe(so_far);
  return so_far;
}

void StepQueue::cancel(StepNumber number) {
  const std::shared_ptr<Step> step = find(number);
  step->stop(Status::interrupted);
  if (std::erase(waiting_, step) == 0) return;
  step->result.status = Status::interrupted;
  finish(*step);
}

void StepQueue::halt(const std::string& why) {
  if (!running_ || running_->stop_reason) return;
  running_->result.notices.notes.push_back("The step was stopped. " + why);
  running_->stop(Status::error);
}

Task<> StepQueue::work() {
  for (;;) {
    co_await arrived_.wait([&] { return !waiting_.empty(); });
    running_ = waiting_.front();
    waiting_.pop_front();
    guard_.set_busy(true);
    if (const auto failure = co_await failure_of(perform(running_))) {
      running_->result.status = Status::error;
      running_->result.notices.notes.push_back(*failure);
    }
    guard_.set_busy(false);
    finish(*std::exchange(running_, nullptr));
  }
}

Task<> StepQueue::perform(std::shared_ptr<Step> step) {
  const std::uint64_t kills_before = guard_.memory_kills();
  step->result.started = true;
  const Deadline began = Deadline::clock::now();
  OutputCapture& output = step->output.emplace(step->request.number, step->request.output_ends);
  outputs_.begin_step();
  start(enforce_stop(step));

  co_await (step->request.language == Language::python ? interpreter_.run(*step)
                                                       : shell_.run(*step));
  const ProcessFilter survivors = std::exchange(step->owns, nullptr);
  if (step->stop_reason && survivors) co_await kill_processes(survivors);

  output.log().seal();
  output.log().describe(step->result);
  step->result.run_ms = std::chrono::round<Duration>(Deadline::clock::now() - began).count();
  outputs_.end_step(step->result);
  if (step->request.number == setup_step) packages_.forget_places();
  step->result.packages_changed_at = packages_.changed_at();
  // No install is quicker than this, and quick commands are spared the question.
  if (step->request.language == Language::bash && Deadline::clock::now() > began + Duration(20)) {
    step->result.notices.add(co_await interpreter_.look_for_replaced_packages());
  }
  step->result.notices.add(guard_.take_notices());
  explain_ending(*step, guard_.memory_kills() > kills_before);
  if (!step->result.figures.empty()) co_await off_loop([&] { add_previews(launcher_, *step); });
}

void StepQueue::explain_ending(Step& step, bool memory_ran_out) const {
  StepResult& result = step.result;
  if (memory_ran_out) {
    result.notices.notes.insert(
        result.notices.notes.begin(),
        fmt::format("A process was killed because the sandbox reached its memory limit of {}. Work "
                    "in smaller pieces, or `del` large variables; `status` lists them.",
                    format_size(guard_.memory_limit())));
    if (result.status != Status::ok) result.status = Status::out_of_memory;
  }
  if (step.stop_reason) {
    result.status = *step.stop_reason;
    result.exit_code = -1;
  }
}

}  // namespace sandkeep::guest
