// A sandbox's steps, for the explorer's notebook.

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/reply.hpp"
#include "sandkeep/web/explorer_api.hpp"

namespace sandkeep::web::explorer {
namespace {

using sandbox::Sandbox;
using sandbox::StepRecord;

constexpr std::int64_t max_steps_listed = 100;
constexpr std::size_t max_code_shown = 20'000;
constexpr std::size_t max_figures_listed = 20;

/// Whether the step waits behind another, and so has nothing to show yet.
bool is_queued(Sandbox& sandbox, sandbox::StepNumber number) {
  const std::vector<const StepRecord*> unfinished = sandbox.steps().unfinished();
  return std::ranges::count(unfinished, number, &StepRecord::number) > 0 &&
         unfinished.front()->number != number;
}

Json cell_of(const StepRecord& step, Duration took) {
  const guest::StepResult& result = step.result;
  const std::string_view code = utf8_prefix(step.code, max_code_shown);
  const std::size_t figures = std::min(result.figures.size(), max_figures_listed);
  return {{"step", step.number},
          {"language", step.language},
          {"code", code},
          {"code_cut", code.size() < step.code.size()},
          {"started_at", format_timestamp(step.started_at)},
          {"duration_ms", took.count()},
          {"status", result.status},
          {"started", result.started},
          {"exit_code", result.exit_code},
          {"output", utf8_prefix(result.output, 4 * guest::max_inline_characters)},
          {"figures", std::span(result.figures).first(figures)},
          {"more_figures", result.figures.size() - figures},
          {"notices", tools::describe(result.notices)}};
}

StepRecord step_asked_for(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = visit.find_sandbox();
  const sandbox::StepNumber number = visit.number("step", 0);
  std::optional<StepRecord> step = sandbox->host().records.find_step(sandbox->id(), number);
  if (!step) fail(ErrorCode::not_found, "There is no step {}.", number);
  return std::move(*step);
}

}  // namespace

Task<Response> list_steps(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = visit.find_sandbox();
  sandbox::Host& host = sandbox->host();
  const std::int64_t limit = visit.number("limit", 20, max_steps_listed);
  const std::int64_t before = visit.number("before", host.records.last_step(sandbox->id()) + 1);
  // A step's time counts from the end of the one that it was queued behind, hence one more.
  std::vector<StepRecord> steps =
      host.records.list_steps(sandbox->id(), before, limit + 1, max_code_shown + 1);
  Json cells = Json::array();
  Timestamp free_at;
  for (StepRecord& step : steps) {
    if (step.result.status == guest::Status::running && !is_queued(*sandbox, step.number)) {
      step = co_await sandbox->steps().await(step.number, Deadline::clock::now());
    }
    const bool running = step.result.status == guest::Status::running;
    const Duration took =
        (running ? host.now() : step.finished_at) - std::max(step.started_at, free_at);
    cells.push_back(cell_of(step, std::max(took, Duration::zero())));
    free_at = std::max(free_at, step.finished_at);
  }
  if (std::ssize(steps) > limit) cells.erase(0);
  co_return respond_json({{"steps", cells}});
}

Task<Response> send_code(const Visit& visit) {
  co_return respond("text/plain; charset=utf-8", step_asked_for(visit).code);
}

Task<Response> send_figure(const Visit& visit) {
  const StepRecord step = step_asked_for(visit);
  const std::int64_t wanted = visit.number("index", 0);
  std::string_view previews = step.previews;
  for (std::int64_t index = 0; const guest::Figure& figure : step.result.figures) {
    const std::string_view preview = previews.substr(0, figure.preview_bytes);
    previews.remove_prefix(preview.size());
    if (index++ != wanted || preview.empty()) continue;
    co_return respond(preview.starts_with("\x89PNG") ? "image/png" : "image/jpeg",
                      std::string(preview));
  }
  fail(ErrorCode::not_found, "Step {} has no such figure.", step.number);
}

}  // namespace sandkeep::web::explorer
