#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/cli/rebuild.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/mcp/tool.hpp"
#include "sandkeep/sandbox/output_writer.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::cli {
namespace {

using sandbox::Event;
using sandbox::EventKind;

constexpr guest::StepNumber max_replayed_steps = 1'000'000;

/// Follows no link, so that an export cannot have the user's own files sent into a sandbox.
std::string read_kept_file(const fs::path& folder, const std::string& name) {
  const fs::path path = fs::path(sandbox::export_folder) / name;
  const Fd file = open_beneath(open_path(folder, O_PATH), path, O_RDONLY | O_NONBLOCK);
  const struct stat facts = stat_of(file);
  if (!S_ISREG(facts.st_mode) || std::cmp_greater(facts.st_size, tools::max_analysis_bytes)) {
    fail(ErrorCode::invalid, "{} is not a file of at most {}", path.native(),
         format_size(tools::max_analysis_bytes));
  }
  return read_all(file.get(), tools::max_analysis_bytes);
}

class Replayer {
 public:
  Replayer(Context& context, std::string id, fs::path folder)
      : context_(context), id_(std::move(id)), folder_(std::move(folder)) {}

  [[nodiscard]] bool complete() const { return complete_; }

  /// Every step gets its old number, which its figures and tracebacks bear.
  void replay(const tools::AnalysisStep& step) {
    while (last_step_ + 1 < step.number) run_code(guest::Language::bash, ":", 0);
    const std::string_view code =
        step.replay == tools::Replay::whole ? step.code : tools::effective_code(step);
    print_report(fmt::format("Step {}{}: {}", step.number, code.empty() ? " (left out)" : "",
                             abbreviate(trim(step.code))));
    constexpr std::int64_t allowance_ms = 10L * 60 * 1000;
    const std::int64_t took_ms = std::clamp<std::int64_t>(step.duration_ms, 0, INT32_MAX);
    run_code(step.language, std::string(code), allowance_ms + 10 * took_ms);
  }

  void replay(const Event& event) try {
    if (event.kind == EventKind::write) write(event);
    if (event.kind == EventKind::clone) clone(event);
    if (event.kind == EventKind::packages) install(event);
    if (event.kind == EventKind::mount) {
      use_tool("mount_run", {{"run", event.path}});
      print_report("Mounted " + abbreviate(event.path, 200));
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::disconnected) throw;
    print_report(fmt::format("Failed before step {}: {} {}: {}", last_step_ + 1,
                             Json(event.kind).get<std::string>(), abbreviate(event.path, 200),
                             error.what()));
    complete_ = false;
  }

 private:
  void run_code(guest::Language language, std::string code, std::int64_t timeout_ms) {
    const Json request = {{"id", id_}, {"language", language}, {"timeout_ms", timeout_ms}};
    last_step_ = context_.ask("run", request, std::move(code)).body.at("step");
  }

  /// Returns its text, once it is no longer running.
  std::string use_tool(const char* name, Json arguments) {
    arguments["sandbox_id"] = id_;
    for (;;) {
      const mcp::ToolResult result =
          context_.ask("tool", {{"name", name}, {"arguments", arguments}}).body;
      if (result.is_error) {
        fail(ErrorCode::failed, "{}",
             trim(result.text.substr(0, result.text.rfind("[sandbox_id"))));
      }
      if (result.meta.at(tools::result_key).at("status") != "running") return result.text;
    }
  }

  void put(guest::FilePiece piece, std::string_view bytes) {
    if (bytes.size() > guest::transfer_chunk) piece.upload = random_token(16);
    for (piece.last = false; !piece.last; piece.offset += guest::transfer_chunk) {
      piece.last = bytes.size() - piece.offset <= guest::transfer_chunk;
      Json request = piece;
      request["id"] = id_;
      context_.ask("write", request,
                   std::string(bytes.substr(piece.offset, guest::transfer_chunk)));
    }
  }

  void write(const Event& event) {
    if (!event.inlined && event.copy.empty()) fail(ErrorCode::not_found, "the export lacks it");
    put({.path = event.path, .append = event.append, .executable = event.executable},
        event.inlined ? decode_base64(event.content) : read_kept_file(folder_, event.copy));
  }

  void clone(const Event& event) {
    Json arguments = {
        {"url", event.url}, {"path", event.path}, {"ref", event.ref}, {"depth", event.depth}};
    // The branch is kept as long as it has not moved on.
    if (!try_clone(arguments).contains(": commit " + event.commit)) {
      arguments["ref"] = event.commit;
      use_tool("clone_repo", arguments);
    }
    print_report(
        fmt::format("Cloned {} at {}", abbreviate(event.url, 200), abbreviate(event.commit)));
  }

  std::string try_clone(const Json& arguments) try {
    return use_tool("clone_repo", arguments);
  } catch (const Error&) {
    return {};
  }

  /// Pins go in where the packages first came, so that earlier steps meet what they met then. A
  /// failure is told at the end, if the step does not get the package either.
  void install(const Event& event) {
    sandbox::Packages packages = sandbox::tidied(event.packages);
    std::erase_if(packages, [&](const guest::Package& package) {
      return event.by_next_step && !package.source.empty();
    });
    if (packages.empty()) return;
    const fs::path replayed_pins = fs::path(guest::layout::rebuild_scratch) / "pins";
    print_report("Installing " + abbreviate(join(sandbox::describe_packages(packages), ", "), 200));
    for (const auto& [manager, name] : sandbox::manifest_files) {
      put({.path = replayed_pins / name}, sandbox::manifest_text(packages, manager));
    }
    for (const guest::Package& package : packages) {
      const std::string wheel = fs::path(percent_decode(package.source)).filename();
      if (wheel.ends_with(".whl") && fs::exists(folder_ / sandbox::export_folder / wheel)) {
        put({.path = replayed_pins / wheel}, read_kept_file(folder_, wheel));
      }
    }
    run_rebuild_helper(context_, id_, {"try-install", replayed_pins});
  }

  Context& context_;
  std::string id_;
  fs::path folder_;
  guest::StepNumber last_step_ = 0;
  bool complete_ = true;
};

}  // namespace

tools::Analysis read_analysis(const fs::path& folder) try {
  const tools::Analysis analysis = parse_json(read_kept_file(folder, tools::analysis_file));
  if (analysis.format != tools::analysis_format) {
    fail(ErrorCode::invalid, "it has format {}, and this sandkeep reads {}", analysis.format,
         tools::analysis_format);
  }
  for (guest::StepNumber last = 0; const tools::AnalysisStep& step : analysis.steps) {
    if (step.number <= std::exchange(last, step.number) || step.number > max_replayed_steps) {
      fail(ErrorCode::invalid, "step {} is out of order", step.number);
    }
  }
  return analysis;
} catch (const std::exception& error) {
  fail(ErrorCode::invalid, "{} is not an export that can be rebuilt: {}", folder.native(),
       abbreviate(error.what(), 300));
}

bool replay_analysis(Context& context, const std::string& id, const tools::Analysis& analysis,
                     const fs::path& folder) {
  Replayer replayer(context, id, folder);
  const auto replay = [&](const auto& action) { replayer.replay(action); };
  tools::for_each_action(analysis, replay, replay);
  return replayer.complete();
}

}  // namespace sandkeep::cli
