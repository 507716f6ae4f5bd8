#include "sandkeep/tools/analysis.hpp"

#include <algorithm>
#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::tools {
namespace {

using guest::Language;
using guest::Status;

Replay replay_of(const sandbox::StepRecord& step) {
  const guest::StepResult& result = step.result;
  if (!result.started) return Replay::none;
  if (result.status == Status::ok) return Replay::whole;
  if (step.language == Language::bash) {
    return result.status == Status::error && result.exit_code >= 0 ? Replay::whole : Replay::none;
  }
  if (result.variables_step != step.number) return Replay::none;
  const bool stopped = result.status != Status::error || result.output.ends_with("Interrupt\n");
  return stopped ? Replay::part : Replay::whole;
}

void undo_steps(std::vector<AnalysisStep>& steps, guest::StepNumber back_to,
                guest::StepNumber from) {
  for (AnalysisStep& step : steps) {
    if (step.language == Language::python && step.number > back_to && step.number <= from) {
      step.replay = Replay::none;
    }
  }
}

/// The line of the step's own code at which its last traceback starts, or 0.
std::size_t failing_line(const AnalysisStep& step) {
  const std::string lead = fmt::format("File \"<step {}>\", line ", step.number);
  const std::string_view output = step.output;
  for (std::size_t at = output.rfind(lead); at != std::string_view::npos && at > 0;
       at = output.rfind(lead, at - 1)) {
    const std::string_view rest = output.substr(at + lead.size());
    if (rest.substr(0, rest.find('\n')).ends_with(", in <module>")) return leading_number(rest);
  }
  return 0;
}

bool opens_statement(std::string_view line) {
  constexpr std::array<std::string_view, 7> continuations{
      "else:", "else ", "elif ", "except:", "except ", "except*", "finally"};
  return !line.empty() && !std::string_view(" \t\r\n#").contains(line.front()) &&
         std::ranges::none_of(continuations, [&](auto word) { return line.starts_with(word); });
}

/// Where the string or comment that starts at `at` ends, or the next position if none does.
std::size_t skip_literal(std::string_view code, std::size_t at) {
  if (code[at] == '#') return std::min(code.find('\n', at), code.size());
  if (code[at] == '\\') return at + 2;
  if (code[at] != '"' && code[at] != '\'') return at + 1;
  const std::string triple(3, code[at]);
  const std::string quote = code.substr(at).starts_with(triple) ? triple : triple.substr(2);
  for (at += quote.size(); at < code.size(); at += code[at] == '\\' ? 2 : 1) {
    if (code.substr(at).starts_with(quote)) return at + quote.size();
    if (code[at] == '\n' && quote != triple) break;
  }
  return at;
}

/// The positions of Python's top-level statements. The sandbox's own parser may be asleep.
std::vector<std::size_t> statement_starts(std::string_view code) {
  std::vector<std::size_t> starts{0};
  int depth = 0;
  for (std::size_t at = 0; at < code.size(); at = skip_literal(code, at)) {
    if (std::string_view("([{").contains(code[at])) ++depth;
    if (std::string_view(")]}").contains(code[at])) --depth;
    if (code[at] != '\n' || depth > 0 || !opens_statement(code.substr(at + 1))) continue;
    const std::string_view last = code.substr(starts.back(), at - starts.back());
    const bool decorates = last.substr(last.rfind('\n') + 1).starts_with('@');
    if (!decorates) starts.push_back(at + 1);
  }
  return starts;
}

}  // namespace

void for_each_action(const Analysis& analysis,
                     const std::function<void(const AnalysisStep&)>& visit_step,
                     const std::function<void(const sandbox::Event&)>& visit_event) {
  auto event = analysis.events.begin();
  for (const AnalysisStep& step : analysis.steps) {
    for (; event != analysis.events.end() && event->after_step < step.number; ++event) {
      visit_event(*event);
    }
    visit_step(step);
  }
  std::for_each(event, analysis.events.end(), visit_event);
}

std::vector<AnalysisStep> analysis_steps(const std::vector<sandbox::StepRecord>& records,
                                         const std::vector<sandbox::Event>& events) {
  std::vector<AnalysisStep> steps;
  for (const sandbox::StepRecord& record : records) {
    const guest::StepResult& result = record.result;
    steps.push_back({.number = record.number,
                     .language = record.language,
                     .code = record.code,
                     .status = result.status,
                     .exit_code = result.exit_code,
                     .replay = replay_of(record),
                     .duration_ms = std::max(record.finished_at - record.started_at, {}).count(),
                     .output = result.output,
                     .files = result.files});
    for (const guest::Figure& figure : result.figures) {
      steps.back().figures.push_back(
          fs::path(figure.path).lexically_relative(guest::layout::outputs));
    }
    if (result.rolled_back) undo_steps(steps, result.variables_step, record.number);
  }
  for (const sandbox::Event& event : events) {
    if (event.kind == sandbox::EventKind::rollback) {
      undo_steps(steps, event.back_to, event.after_step);
    }
  }
  return steps;
}

std::string_view effective_code(const AnalysisStep& step) {
  const std::string_view code = step.code;
  if (step.replay == Replay::none) return {};
  if (step.status == Status::ok || step.language == Language::bash) return code;
  const std::size_t line = trim(code).starts_with("%%") ? 0 : failing_line(step);
  if (line == 0) return step.replay == Replay::whole ? code : "";

  // IPython does not count blank lines at the top.
  const std::size_t first = std::min(code.find_first_not_of(" \t\r\n"), code.size());
  const std::vector<std::size_t> starts = statement_starts(code);
  const auto next = std::ranges::partition_point(
      starts, [&, last = line + line_at(code, first) - 1](std::size_t start) {
        return line_at(code, start) <= last;
      });
  if (step.replay == Replay::part) return code.substr(0, *std::prev(next));
  return next == starts.end() ? code : code.substr(0, *next);
}

}  // namespace sandkeep::tools
