#include "sandkeep/sandbox/steps.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/config/depth.hpp"
#include "sandkeep/guest/secrets.hpp"
#include "sandkeep/sandbox/sandbox.hpp"
#include "sandkeep/sandbox/secret_values.hpp"

namespace sandkeep::sandbox {
namespace {

using guest::Status;

constexpr std::size_t short_code_bytes = 16 * kib;

Frame ended_as(Status status, std::string note) {
  guest::StepResult result{.status = status, .started = status == Status::crashed};
  if (!note.empty()) result.notices.notes.push_back(std::move(note));
  return {result};
}

std::string as_recorded(const std::string& code, const Details& details) {
  return guest::Secrets(read_secrets(details).found).mask().replace(code);
}

Task<> cancel_step(std::shared_ptr<Sandbox> sandbox, StepNumber number) {
  co_await sandbox->steps().cancel({number});
}

}  // namespace

bool Steps::OpenStep::awaited() const {
  const std::shared_ptr<rpc::Exchange> exchange = caller.lock();
  return exchange && exchange->attended();
}

Steps::Steps(Sandbox& sandbox) : sandbox_(sandbox) {}

void Steps::resume() {
  Records& records = sandbox_.host_.records;
  last_ = std::max(records.last_step(sandbox_.id()), sandbox_.record_.variables_step);
  for (const StepNumber number : records.unfinished_steps(sandbox_.id())) {
    open(std::make_shared<OpenStep>(
        OpenStep{.record = records.find_step(sandbox_.id(), number).value(), .sent = true}));
  }
}

StepNumber Steps::submit(guest::Language language, std::string code, Duration timeout,
                         const std::shared_ptr<rpc::Exchange>& caller) {
  if (code.size() > max_code_bytes) {
    fail(ErrorCode::invalid, "the code is over the limit of {}; put data in a file with write_file",
         format_size(max_code_bytes));
  }
  std::string shown = as_recorded(code, sandbox_.record_.details);
  for (const auto& [number, step] : open_) {
    if (step->awaited() || step->cancelled) continue;
    if (step->record.language == language && step->record.code == shown) return number;
  }
  if (sandbox_.record_.phase == Phase::forming) {
    fail(ErrorCode::unavailable,
         "This fork is still being copied, and nothing was run. Call again.");
  }
  if (open_.size() >= max_queued_steps) {
    fail(ErrorCode::unavailable, "{} steps are already queued; wait for them, or interrupt",
         max_queued_steps);
  }
  // A short step runs even on a full disk, since it may be the one that deletes.
  if (code.size() > short_code_bytes) sandbox_.disk().reserve(code.size());
  sandbox_.record_.details.code_bytes += code.size();
  const Duration longest = sandbox_.host_.config.current()->max_step_time;
  const auto step = std::make_shared<OpenStep>(
      OpenStep{.record = {.number = last_ + 1,
                          .language = language,
                          .code = std::move(shown),
                          .started_at = sandbox_.host_.now()},
               .code = std::move(code),
               .timeout = timeout > Duration::zero() ? std::min(timeout, longest) : longest,
               .caller = caller,
               .cancelled = caller->cancelled});
  sandbox_.host_.records.add_step(sandbox_.id(), step->record);
  caller->on_cancel = [sandbox = sandbox_.shared_from_this(), number = ++last_] {
    start(cancel_step(sandbox, number));
  };
  // The step may change what a finished errand would report.
  std::erase_if(sandbox_.errands_, [](const auto& errand) { return errand.second.done(); });
  open(step);
  return last_;
}

std::optional<StepNumber> Steps::find_awaited(guest::Language language,
                                              const std::string& code) const {
  if (open_.empty()) return std::nullopt;
  const std::string shown = as_recorded(code, sandbox_.record_.details);
  for (const auto& [number, step] : open_) {
    if (step->awaited() && step->record.language == language && step->record.code == shown) {
      return number;
    }
  }
  return std::nullopt;
}

void Steps::open(const std::shared_ptr<OpenStep>& step) {
  open_[step->record.number] = step;
  start(follow(sandbox_.use(), step));
}

Task<> Steps::follow(std::shared_ptr<void> use, std::shared_ptr<OpenStep> step) {
  StepRecord& record = step->record;
  try {
    Frame reply = co_await obtain_result(*step);
    record.result = reply.body;
    record.previews = std::move(reply.payload);
    if (record.result.status == Status::running) record.result.status = Status::crashed;
  } catch (const std::exception& error) {
    const bool dropped = step->cancelled && !step->sent;
    record.result = ended_as(dropped ? Status::interrupted : Status::error, error.what()).body;
  }
  record.result.notices.add(sandbox_.machine_.take_refusals());
  if (Manifests& manifests = sandbox_.manifests_;
      manifests.due(record.result.packages_changed_at)) {
    co_await manifests.after_step(record);
  }
  sandbox_.manifests_.leave_out_own_files(record);
  open_.erase(record.number);
  changed_.notify_all();
  finish(*step);
  use.reset();
}

Task<Frame> Steps::obtain_result(OpenStep& step) {
  const StepNumber number = step.record.number;
  if (!step.sent) co_await sandbox_.wake();
  if (!step.sent && step.cancelled) co_return ended_as(Status::interrupted, "");

  // For as long as the container lives the step may be running in it, and is not given up.
  for (Duration pause{0};; pause = std::chrono::seconds(1)) {
    try {
      if (!std::exchange(step.sent, true)) {
        const guest::StepRequest request{
            .number = number,
            .language = step.record.language,
            .timeout_ms = step.timeout.count(),
            .recorded = open_.begin()->first - 1,
            .output_ends = config::depth_named(sandbox_.record_.details.depth).output_ends};
        co_return co_await sandbox_.machine_.ask("run", {request, std::move(step.code)});
      }
      // Never sent twice: whatever the agent has of it is the step.
      if (!co_await sandbox_.reconnect()) break;
      if (step.cancelled) co_await cancel({number});
      co_return co_await sandbox_.machine_.ask("collect", {{{"step", number}}});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::not_found) break;
      if (error.code() != ErrorCode::disconnected && error.code() != ErrorCode::unavailable) throw;
    }
    co_await sleep_for(pause);
  }
  co_return ended_as(Status::crashed,
                     "The sandbox or its daemon stopped under this step, which may have run in "
                     "part or not at all.");
}

void Steps::finish(OpenStep& step) {
  StepRecord& record = step.record;
  guest::StepResult& result = record.result;
  record.finished_at = sandbox_.host_.now();
  sandbox_.note_step(result);
  sandbox_.count({.time_ms = result.run_ms, .bytes_produced = result.output_bytes});
  // A loss must reach the model even if it never asks for this result.
  const bool unheard = !step.awaited() && (!result.notices.lost.empty() || result.rolled_back);
  if (unheard) sandbox_.record_.details.notices.add(result.notices);
  result.names.clear();
  sandbox_.host_.records.finish_step(sandbox_.record_, record, unheard || result.names_changed);
}

Task<StepRecord> Steps::await(StepNumber number, Deadline deadline) {
  if (!open_.contains(number)) {
    std::optional<StepRecord> stored = sandbox_.host_.records.find_step(sandbox_.id(), number);
    if (!stored) fail(ErrorCode::not_found, "there is no step {}; the last is {}", number, last_);
    // Its result could not be stored.
    if (stored->result.status == Status::running) stored->result.status = Status::crashed;
    co_return std::move(*stored);
  }
  const std::shared_ptr<OpenStep> step = open_.at(number);
  if (co_await changed_.wait([&] { return !open_.contains(number); }, deadline))
    co_return step->record;

  StepRecord so_far = step->record;
  if (sandbox_.setting_up()) {
    so_far.result.notices.notes = {"The environment's setup script is still running."};
  }
  try {
    if (step->sent) {
      so_far.result =
          (co_await sandbox_.machine_.ask("peek", {{{"step", number}}}, deadline_in(Duration(700))))
              .body;
    }
  } catch (const Error& error) {
    so_far.result.started = true;
    so_far.result.notices.notes = {fmt::format("Its output cannot be read now: {}", error.what())};
  }
  co_return open_.contains(number) ? so_far : step->record;
}

Task<> Steps::cancel(std::vector<StepNumber> numbers) {
  std::vector<StepNumber> with_agent;
  for (const StepNumber number : numbers) {
    if (!open_.contains(number)) continue;
    open_.at(number)->cancelled = true;
    if (open_.at(number)->sent) with_agent.push_back(number);
  }
  // Without a connection, the cancellation is sent when there is one again.
  if (with_agent.empty() || !sandbox_.machine_.connected()) co_return;
  co_await tell_agent_to_cancel(std::move(with_agent));
}

Task<> Steps::tell_agent_to_cancel(std::vector<StepNumber> numbers) {
  co_await sandbox_.machine_.ask("cancel", {{{"steps", numbers}}},
                                 deadline_in(std::chrono::seconds(30)));
}

Task<std::vector<StepNumber>> Steps::interrupt_all(Deadline deadline) {
  const std::vector<StepNumber> numbers = keys_of(open_);
  co_await cancel(numbers);
  co_await sandbox_.interrupt_setup(deadline);
  const auto is_open = [&](StepNumber number) { return open_.contains(number); };
  co_await changed_.wait([&] { return std::ranges::none_of(numbers, is_open); }, deadline);
  co_return numbers;
}

Task<bool> Steps::wait_until_idle(Deadline deadline) {
  if (const std::optional<Pending<bool>> setup = sandbox_.setup_run_) {
    if (!co_await setup->wait(deadline)) co_return false;
  }
  co_return co_await changed_.wait([this] { return open_.empty(); }, deadline);
}

std::vector<const StepRecord*> Steps::unfinished() const {
  std::vector<const StepRecord*> records;
  records.reserve(open_.size());
  for (const auto& [number, step] : open_) records.push_back(&step->record);
  return records;
}

}  // namespace sandkeep::sandbox
