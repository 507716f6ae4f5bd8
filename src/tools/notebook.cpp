#include <algorithm>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/media_type.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/output_writer.hpp"
#include "sandkeep/tools/exporting.hpp"

namespace sandkeep::tools {
namespace {

using sandbox::EventKind;

/// Each with its line break.
std::vector<std::string> whole_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return lines;
}

/// Python reads a JSON string as the same text.
std::string python_text(std::string_view text) {
  return dump_json(text);
}

std::string as_comment(std::string_view code) {
  std::string text;
  for (const char letter : code) {
    // Python also ends a line at a lone carriage return.
    if (letter != '\n' && (text.empty() || text.back() == '\n' || text.back() == '\r'))
      text += "# ";
    text += letter;
  }
  return text;
}

std::string written_content(const sandbox::Event& event) {
  if (!event.inlined) return fmt::format("    _sandbox.kept({}),\n", python_text(event.copy));
  const std::string bytes = decode_base64(event.content);
  if (valid_utf8_length(bytes) < bytes.size() || bytes.empty()) {
    return fmt::format("    _sandbox.decode({}),\n", python_text(event.content));
  }
  std::string lines;
  for (const std::string& line : whole_lines(bytes)) lines += "    " + python_text(line) + "\n";
  return lines.insert(lines.size() - 1, ",");
}

/// Empty if there is nothing to do for it.
std::string code_for_event(const sandbox::Event& event) {
  const std::string path = python_text(event.path);
  if (event.kind == EventKind::mount) return fmt::format("_sandbox.mount_run({})", path);
  if (event.kind == EventKind::clone) {
    return fmt::format("_sandbox.clone_repo({}, {}, commit={})", python_text(event.url), path,
                       python_text(event.commit));
  }
  if (event.kind == EventKind::write) {
    if (!event.inlined && event.copy.empty()) return "# Not kept, and needed here: " + path;
    return fmt::format("_sandbox.write_file(\n    {},\n{}{}{})", path, written_content(event),
                       event.append ? "    append=True,\n" : "",
                       event.executable ? "    executable=True,\n" : "");
  }
  std::string code;
  for (const guest::Package& package : event.packages) {
    if (event.by_next_step || package.manager != guest::Manager::pip) continue;
    append_line(code, fmt::format("_sandbox.install({}, {}, source={})", python_text(package.name),
                                  python_text(package.version), python_text(package.source)));
  }
  return code;
}

std::string describe_fate(const AnalysisStep& step) {
  const std::string lead =
      fmt::format("**Step {}: {}.** ", step.number, Json(step.status).get<std::string>());
  if (step.replay == Replay::whole) {
    return lead + "It runs as far as it got, since later steps may use what it had done by then.";
  }
  if (step.replay == Replay::part) return lead + "Only the statements that it had finished run.";
  return lead + (step.status == guest::Status::ok
                     ? "Its variables were later rolled back, so it does not run."
                     : "It does not run. Any files that it had written are not made again.");
}

class Notebook {
 public:
  explicit Notebook(const OutputReader& read_output) : read_output_(read_output) {}

  Json& add_cell(const char* type, std::string_view source) {
    return cells_.emplace_back(Json{{"cell_type", type},
                                    {"id", fmt::format("cell-{}", cells_.size() + 1)},
                                    {"metadata", Json::object()},
                                    {"source", whole_lines(source)}});
  }

  Json& add_code(std::string_view source) {
    Json& cell = add_cell("code", source);
    cell.update({{"execution_count", nullptr}, {"outputs", Json::array()}});
    return cell;
  }

  void add_step(const AnalysisStep& step) {
    const bool went_well = step.status == guest::Status::ok && step.replay == Replay::whole;
    if (!went_well) add_cell("markdown", describe_fate(step));
    const std::string_view code = effective_code(step);
    std::string source = step.language == guest::Language::bash ? "%%bash_step\n" : "";
    source.append(code).append(as_comment(std::string_view(step.code).substr(code.size())));

    Json& cell = add_code(source);
    cell["execution_count"] = step.number;
    cell["metadata"]["sandkeep"] = {{"step", step.number}, {"status", step.status}};
    if (!went_well) {
      cell["metadata"]["tags"].push_back(code.empty() ? "skip-execution" : "raises-exception");
    }
    add_outputs(step, cell["outputs"]);
  }

  [[nodiscard]] std::string text() const {
    const Json kernel = {{"name", "python3"}, {"display_name", "Python 3"}, {"language", "python"}};
    const Json metadata = {{"kernelspec", kernel}, {"language_info", {{"name", "python"}}}};
    return dump_json(
               {{"nbformat", 4}, {"nbformat_minor", 5}, {"metadata", metadata}, {"cells", cells_}},
               1) +
           "\n";
  }

 private:
  void add_outputs(const AnalysisStep& step, Json& outputs) const {
    std::optional<std::string> whole;
    if (!step.log.empty()) whole = read_output_(fs::path(sandbox::export_folder) / step.log);
    if (const std::string text = whole.value_or(step.output); !text.empty()) {
      outputs.push_back({{"output_type", "stream"}, {"name", "stdout"}, {"text", text}});
    }
    for (const std::string& figure : step.figures) {
      Json data = {{"text/plain", "/outputs/" + figure}};
      const std::string type(media_type_of(figure));
      if (type == "image/png" || type == "image/jpeg") {
        if (const auto picture = read_output_(figure)) data[type] = encode_base64(*picture);
      }
      outputs.push_back(
          {{"output_type", "display_data"}, {"data", data}, {"metadata", Json::object()}});
    }
  }

  const OutputReader& read_output_;
  Json cells_ = Json::array();
};

}  // namespace

std::string notebook_of(const Analysis& analysis, const OutputReader& read_output) {
  Notebook notebook(read_output);
  notebook.add_cell("markdown",
                    fmt::format("# Analysis in sandbox {}\n\nThe cells are its steps, in order. It "
                                "ran on the image {}; HANDOFF.md says what else it needs.",
                                analysis.sandbox_id, markdown_code(analysis.image)));
  const std::string preamble =
      read_file(support_folder() / "guest/python/sandkeep_rebuild/notebook_preamble.py");
  notebook.add_code(trim(preamble))["metadata"]["jupyter"]["source_hidden"] = true;
  for_each_action(
      analysis, [&](const AnalysisStep& step) { notebook.add_step(step); },
      [&](const sandbox::Event& event) {
        if (const std::string code = code_for_event(event); !code.empty()) notebook.add_code(code);
      });
  return notebook.text();
}

}  // namespace sandkeep::tools
