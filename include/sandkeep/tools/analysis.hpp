#pragma once
// An analysis as it is exported: all that was done in a sandbox, in order, and what came of it.

#include <string>
#include <vector>

#include "sandkeep/sandbox/journal.hpp"
#include "sandkeep/sandbox/package_lists.hpp"

namespace sandkeep::tools {

inline constexpr int analysis_format = 1;
/// In `sandbox::export_folder`.
inline constexpr const char* analysis_file = "record.json";
inline constexpr std::uint64_t max_analysis_bytes = 512 * mib;

/// How much of a step must run again to get to where the sandbox was after it.
enum class Replay : std::uint8_t {
  whole,  ///< It ran to its end, or to an error that it will meet again.
  part,   ///< It was stopped. The statements that it had finished took effect.
  none,   ///< It never ran, was undone, or was stopped at an unknown point.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Replay, {{Replay::whole, "whole"},
                                      {Replay::part, "part"},
                                      {Replay::none, "none"}})

struct AnalysisStep {
  guest::StepNumber number = 0;
  guest::Language language = guest::Language::python;
  std::string code;
  guest::Status status = guest::Status::ok;
  int exit_code = -1;
  Replay replay = Replay::whole;
  std::int64_t duration_ms = 0;
  std::string output;
  /// In `sandbox::export_folder`: the whole output, where `output` is only a part.
  std::string log;
  /// Both relative to the outputs.
  std::vector<std::string> figures;
  std::vector<std::string> files;
};
SANDKEEP_JSON(AnalysisStep, number, language, code, status, exit_code, replay, duration_ms, output,
              log, figures, files)

/// Add members with defaults, and rename nothing.
struct Analysis {
  int format = 0;
  std::string sandbox_id;
  std::string environment;
  std::string image;
  std::uint32_t hash_seed = 0;
  std::int64_t began_at_ms = 0;
  std::int64_t exported_at_ms = 0;
  std::vector<AnalysisStep> steps;
  std::vector<sandbox::Event> events;
  sandbox::Packages installed;
  sandbox::Packages added;
  /// The user's files in the outputs, and those that the export itself put there.
  std::vector<std::string> files;
  std::vector<std::string> own_files;
};
SANDKEEP_JSON(Analysis, format, sandbox_id, environment, image, hash_seed, began_at_ms,
              exported_at_ms, steps, events, installed, added, files, own_files)

/// Visits the steps and the events in the order in which they happened.
void for_each_action(const Analysis& analysis,
                     const std::function<void(const AnalysisStep&)>& visit_step,
                     const std::function<void(const sandbox::Event&)>& visit_event);

/// The steps in `records`, each marked with what became of its effects.
std::vector<AnalysisStep> analysis_steps(const std::vector<sandbox::StepRecord>& records,
                                         const std::vector<sandbox::Event>& events);

/// The start of a step's code that took effect, by its `replay` and its traceback. Where a step
/// failed, that includes the failing statement, which may itself have done part of its work.
std::string_view effective_code(const AnalysisStep& step);

}  // namespace sandkeep::tools
