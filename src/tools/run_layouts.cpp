#include "sandkeep/tools/run_layouts.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "sandkeep/base/text.hpp"

namespace sandkeep::tools {
namespace {

struct Landmark {
  /// A shell pattern, from the run's top.
  std::string pattern;
  std::string meaning;
};

struct RunLayout {
  std::string kind;
  /// A run is of this kind if it has every name in one of these sets.
  std::vector<std::vector<std::string>> signs;
  std::vector<Landmark> landmarks;
  bool from_instrument = false;
};

constexpr const char* upload_mark = "RunUploaded.json";

std::vector<Landmark> cell_landmarks(const std::string& folder) {
  return {{folder + "RawCellStats.parquet",
           "a row per cell, with its well, position, shape, and counts as TARGET.BATCH"},
          {folder + "RawCellStats.csv", "the cell table as text"},
          {folder + "RunStats.json", "the run's statistics"},
          {folder + "SpatialData/*.zarr.zip", "SpatialData; read it in place, never unzip it"},
          {"Panel.json", "the targets"},
          {"CellSegmentation/", "cell masks, as WELL/TILE_Cell.tif"}};
}

/// The first that fits counts: a cytoprofiling run has some of a sequencing run's names too.
const std::vector<RunLayout>& run_layouts() {
  static const std::vector<RunLayout> layouts{
      {"Cells2Stats output (cytoprofiling)",
       {{"RawCellStats.parquet"}, {"RawCellStats.csv"}},
       cell_landmarks("")},
      {"a cytoprofiling run",
       {{"Cytoprofiling/Instrument/"}, {"Panel.json", "CellSegmentation/"}},
       cell_landmarks("Cytoprofiling/Instrument/"),
       true},
      {"Bases2Fastq output (demultiplexed reads)",
       {{"RunStats.json", "Samples/"},
        {"RunStats.json", "Metrics.csv"},
        {"RunStats.json", "IndexAssignment.csv"}},
       {{"RunStats.json", "statistics of the run and of each sample"},
        {"Metrics.csv", "yield and quality"},
        {"IndexAssignment.csv", "how reads were assigned to samples"},
        {"Samples/", "reads, as [PROJECT/]SAMPLE/SAMPLE_R1.fastq.gz"}}},
      {"an AVITI sequencing run (base calls, not yet FASTQ)",
       {{"AvitiRunStats.json"},
        {"RunParameters.json", "BaseCalls/"},
        {"RunParameters.json", "RunManifest.csv"},
        {"RunParameters.json", "RunManifest.json"}},
       {{"AvitiRunStats.json", "the run's statistics"},
        {"RunManifest.csv", "the samples and their indexes"},
        {"RunManifest.json", "the manifest as JSON"},
        {"RunParameters.json", "the instrument's settings"}},
       true},
      {"a run's statistics, without its data",
       {{"RunStats.json"}},
       {{"RunStats.json", "from Bases2Fastq if it has SampleStats, else from Cells2Stats"}}},
      {"an exported analysis",
       {{"HANDOFF.md", "analysis.ipynb"}},
       {{"HANDOFF.md", "read this first"},
        {"analysis.ipynb", "its steps and results"},
        {"requirements-added.txt", "the packages that it added"}}}};
  return layouts;
}

}  // namespace

std::vector<std::string> layout_probe(const std::string& run) {
  std::set<std::string> patterns{upload_mark};
  for (const RunLayout& layout : run_layouts()) {
    for (const auto& names : layout.signs) patterns.insert(names.begin(), names.end());
    for (const Landmark& landmark : layout.landmarks) patterns.insert(landmark.pattern);
  }
  // $* is unquoted, so that the patterns are expanded.
  std::vector<std::string> command{
      "sh", "-c",
      R"(cd "$0" && for n in $*; do [ ! -e "$n" ] || printf '%s\n' "$n"; done | head -n 100)", run};
  command.insert(command.end(), patterns.begin(), patterns.end());
  return command;
}

std::string describe_layout(std::string_view probed) {
  const std::vector<std::string_view> lines = split(probed, '\n');
  const std::set<std::string> present(lines.begin(), lines.end());
  const auto has_all = [&](const std::vector<std::string>& names) {
    return std::ranges::all_of(names, [&](const auto& name) { return present.contains(name); });
  };
  const auto layout = std::ranges::find_if(run_layouts(), [&](const RunLayout& candidate) {
    return std::ranges::any_of(candidate.signs, has_all);
  });
  if (layout == run_layouts().end()) return {};

  std::string text = fmt::format("This is {}.", layout->kind);
  if (layout->from_instrument && !present.contains(upload_mark)) {
    text += fmt::format(" It has no {}, so it may be incomplete.", upload_mark);
  }
  for (const Landmark& landmark : layout->landmarks) {
    const auto found = std::ranges::find_if(present, [&](const std::string& name) {
      return ::fnmatch(landmark.pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0;
    });
    if (found == present.end()) continue;
    append_line(text, fmt::format("- {}: {}", abbreviate(*found, 300), landmark.meaning));
  }
  return text;
}

}  // namespace sandkeep::tools
