#include <algorithm>
#include <set>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/exporting.hpp"

namespace sandkeep::tools {
namespace {

using Lines = std::vector<std::string>;

std::string handoff_section(std::string_view title, const Lines& lines) {
  constexpr std::size_t max_lines = 200;
  std::string text = fmt::format("\n## {}\n\n{}", title, lines.empty() ? "None.\n" : "");
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), max_lines))) {
    text += "- " + line + "\n";
  }
  if (lines.size() > max_lines) text += fmt::format("- … and {} more\n", lines.size() - max_lines);
  return text;
}

template <typename Texts>
Lines each_as_code(const Texts& texts) {
  Lines lines;
  lines.reserve(texts.size());
  for (const std::string& text : texts) lines.push_back(markdown_code(text));
  return lines;
}

std::string ways_to_go_on(const Analysis& analysis, const Json& facts) {
  const std::string& id = analysis.sandbox_id;
  const std::string here =
      facts.contains("expires_at")
          ? fmt::format(
                "In a new chat, say \"go on in sandbox {}\"; the model calls `status` with "
                "that ID. If unused, the sandbox expires at {}.",
                id, facts["expires_at"].get<std::string>())
          : fmt::format("The sandbox has {}. Until {}, `sandkeep restore {}` brings it back.",
                        facts.value("state", ""), facts.value("restorable_until", "now"), id);
  return handoff_section(
      "To go on",
      {here, fmt::format("`new_sandbox` with `rebuild_from` \"{}\" has the same packages.", id),
       fmt::format("`sandkeep export {} --to DIR` fetches this folder. On any server with the runs "
                   "below, `sandkeep rebuild DIR` replays it into a new sandbox, variables "
                   "included, and checks the results.",
                   id)});
}

std::string event_sections(const Analysis& analysis) {
  std::set<std::string> runs;
  std::set<std::string> written;
  std::map<std::string, const sandbox::Event*> clones;
  for (const sandbox::Event& event : analysis.events) {
    if (event.kind == sandbox::EventKind::mount) runs.insert("/runs/" + event.path);
    if (event.kind == sandbox::EventKind::write) written.insert(event.path);
    if (event.kind == sandbox::EventKind::clone) clones[event.path] = &event;
  }
  Lines repositories;
  for (const auto& [path, clone] : clones) {
    repositories.push_back(fmt::format("{} at commit {}, in {}", markdown_code(clone->url),
                                       markdown_code(clone->commit), markdown_code(path)));
  }
  return handoff_section("Runs", each_as_code(runs)) +
         handoff_section("Repositories", repositories) +
         handoff_section("Files written or uploaded", each_as_code(written));
}

Lines variable_lines(const Json& facts) {
  Lines lines;
  for (const guest::Variable variable : facts.at("variables")) {
    lines.push_back(fmt::format("{}: {}, {}", markdown_code(variable.name),
                                markdown_code(trim(variable.type + " " + variable.shape)),
                                format_size(variable.bytes)));
  }
  if (const std::size_t count = facts.at("variable_count"); count > lines.size()) {
    lines.push_back(fmt::format("{} not measured", count_of(count - lines.size(), "variable")));
  }
  return lines;
}

Lines latest_step_lines(const Analysis& analysis) {
  constexpr std::size_t most = 20;
  Lines lines;
  for (const AnalysisStep& step :
       std::span(analysis.steps).last(std::min(analysis.steps.size(), most))) {
    lines.push_back(fmt::format("Step {}, {}: {}", step.number,
                                Json(step.status).get<std::string>(),
                                markdown_code(abbreviate(trim(step.code)))));
  }
  return lines;
}

}  // namespace

std::string markdown_code(std::string_view text) {
  const std::string line = abbreviate(text, 1000);
  std::string fence = "`";
  while (line.contains(fence)) fence += '`';
  const char* margin = fence.size() > 1 || line.empty() ? " " : "";
  std::string code = fmt::format("{0}{1}{2}{1}{0}", fence, margin, line);
  std::ranges::replace(code, '\r', ' ');
  return code;
}

std::string handoff_of(const Analysis& analysis, const Json& facts, const std::string& notebook) {
  std::string text = fmt::format("# Handoff\n\n- Sandbox: `{}`\n", analysis.sandbox_id);
  if (const std::string name = facts.at("name"); !name.empty()) {
    text += "- Name: " + markdown_code(name) + "\n";
  }
  text += fmt::format("- Image: {}, in the environment {}\n- Exported: {}\n- Notebook: {}, {}\n",
                      markdown_code(analysis.image), markdown_code(analysis.environment),
                      format_timestamp(Timestamp(Duration(analysis.exported_at_ms))),
                      markdown_code(notebook), count_of(analysis.steps.size(), "step"));
  return text + ways_to_go_on(analysis, facts) + event_sections(analysis) +
         handoff_section("Results in /outputs", each_as_code(analysis.files)) +
         handoff_section("Variables", variable_lines(facts)) +
         handoff_section("Packages added to the image",
                         each_as_code(sandbox::describe_packages(analysis.added))) +
         handoff_section("Latest steps", latest_step_lines(analysis));
}

}  // namespace sandkeep::tools
