#include "sandkeep/tools/reply.hpp"

#include <map>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::tools {
namespace {

using guest::Status;

constexpr std::size_t max_notes = 12;
constexpr std::size_t max_figures_named = 20;

std::string describe_losses(const std::vector<guest::LostVariable>& lost) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const guest::LostVariable& variable : lost) {
    by_reason[abbreviate(variable.reason, 160)].push_back(variable.name);
  }
  std::vector<std::string> groups;
  groups.reserve(by_reason.size());
  for (const auto& [reason, names] : by_reason) {
    groups.push_back(fmt::format("{} ({})", join(names, ", "), reason));
  }
  return fmt::format("Lost variables: {}. Make them again if you need them.",
                     abbreviate(join(groups, "; "), 6000));
}

std::string advice_for(const sandbox::StepRecord& step) {
  const guest::StepResult& result = step.result;
  const bool kept = step.language == guest::Language::python && !result.rolled_back;
  const std::string_view variables = kept ? " Variables are kept as it left them." : "";
  switch (result.status) {
    case Status::running:
      return fmt::format(
          "Step {0} {1}. Do not send it again: call status with step={0} and wait=45 for its "
          "result, or interrupt to stop it.",
          step.number, result.started ? "is still running" : "is queued and has not started");
    case Status::timeout:
      return fmt::format("The step reached its timeout and was stopped.{}", variables);
    case Status::interrupted:
      return result.started ? fmt::format("The step was interrupted.{}", variables)
                            : "The step was dropped before it started.";
    default:
      return {};
  }
}

std::string describe_written_files(const guest::StepResult& result) {
  constexpr std::size_t max_named = 10;
  std::vector<std::string> names;
  for (const std::string& file :
       std::span(result.files).first(std::min(result.files.size(), max_named))) {
    names.push_back("/outputs/" + abbreviate(file, 200));
  }
  if (names.empty()) return {};
  std::string text = "Saved " + join(names, ", ");
  if (result.file_count > names.size()) {
    text += fmt::format(" and {}{} more", result.more_files ? "at least " : "",
                        result.file_count - names.size());
  }
  return text;
}

void add_figures(const sandbox::StepRecord& step, Reply& reply) {
  const std::vector<guest::Figure>& figures = step.result.figures;
  std::string_view previews = step.previews;
  for (const guest::Figure& figure :
       std::span(figures).first(std::min(figures.size(), max_figures_named))) {
    const std::string_view preview = previews.substr(0, figure.preview_bytes);
    previews.remove_prefix(preview.size());
    if (!preview.empty()) reply.images.push_back(image_of(preview));
    append_line(reply.text, fmt::format("Figure saved as {}{}", abbreviate(figure.path, 200),
                                        preview.empty() ? " (not shown; read_file shows it)" : ""));
  }
  if (figures.size() > max_figures_named) {
    append_line(reply.text, fmt::format("… and {} beside those.",
                                        count_of(figures.size() - max_figures_named, "figure")));
  }
}

}  // namespace

mcp::Image image_of(std::string_view bytes) {
  return {bytes.starts_with("\x89PNG") ? "image/png" : "image/jpeg", encode_base64(bytes)};
}

std::string describe(const guest::Notices& notices) {
  std::string text;
  for (const std::string& note :
       std::span(notices.notes).first(std::min(notices.notes.size(), max_notes))) {
    append_line(text, utf8_prefix(note, 2500));
  }
  if (!notices.lost.empty()) append_line(text, describe_losses(notices.lost));
  return text;
}

Reply describe(const sandbox::StepRecord& step) {
  const guest::StepResult& result = step.result;
  Reply reply{.text = std::string(utf8_prefix(result.output, 4 * guest::max_inline_characters)),
              .advice = advice_for(step),
              .status = result.status,
              .notices = result.notices,
              .facts = {{"step", step.number}}};
  if (result.exit_code >= 0) reply.facts["exit_code"] = result.exit_code;
  if (!result.output_path.empty()) reply.facts["output_path"] = result.output_path;
  add_figures(step, reply);
  append_line(reply.text, describe_written_files(result));
  return reply;
}

mcp::ToolResult to_result(Reply reply, const std::string& sandbox_id) {
  Json& facts = reply.facts;
  facts["status"] = reply.status;
  for (const guest::LostVariable& lost : reply.notices.lost) facts["lost"].push_back(lost.name);
  append_line(reply.text, describe(reply.notices));
  append_line(reply.text, reply.advice);

  if (!sandbox_id.empty()) {
    facts["sandbox_id"] = sandbox_id;
    std::string footer = "[sandbox_id: " + sandbox_id;
    if (facts.contains("step")) footer += ", step " + dump_json(facts["step"]);
    if (reply.status != Status::ok) footer += ", " + facts["status"].get<std::string>();
    if (facts.value("exit_code", 0) != 0) footer += ", exit code " + dump_json(facts["exit_code"]);
    append_line(reply.text, footer + "]");
  }
  return {std::move(reply.text), std::move(reply.images), reply.is_error, {{result_key, facts}}};
}

}  // namespace sandkeep::tools
