#include "sandkeep/tools/exporting.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/secrets.hpp"
#include "sandkeep/sandbox/output_writer.hpp"
#include "sandkeep/sandbox/secret_values.hpp"
#include "sandkeep/tools/facts.hpp"
#include "sandkeep/tools/output_files.hpp"

namespace sandkeep::tools {
namespace {

using sandbox::Event;
using sandbox::StepRecord;

constexpr std::uint64_t max_copy_bytes = 64 * mib;
constexpr std::uint64_t max_embedded_bytes = 8 * mib;
/// For all copies together, and again for all that the notebook embeds.
constexpr std::uint64_t max_total_bytes = 256 * mib;

/// Reads a sandbox's files from the host, within a limit for each and one for all.
class BoundedReader {
 public:
  BoundedReader(fs::path root, std::uint64_t each) : root_(std::move(root)), each_(each) {}

  /// Nothing for a file that is missing, too large, or changed after `not_after_ms`.
  std::optional<std::string> read(const fs::path& path, std::int64_t not_after_ms = INT64_MAX) try {
    const Fd file = open_beneath(open_path(root_, O_PATH), path.relative_path(), O_PATH);
    const struct stat facts = stat_of(file);
    const auto size = static_cast<std::uint64_t>(facts.st_size);
    if (!S_ISREG(facts.st_mode) || size > std::min(each_, left_) ||
        facts.st_mtim.tv_sec * 1000 + facts.st_mtim.tv_nsec / 1'000'000 > not_after_ms) {
      return std::nullopt;
    }
    left_ -= size;
    return read_all(open_path(path_of(file), O_RDONLY).get(), size);
  } catch (const Error&) {
    return std::nullopt;
  }

 private:
  fs::path root_;
  std::uint64_t each_;
  std::uint64_t left_ = max_total_bytes;
};

/// A page at a time, so that a long history does not hold up the loop.
Task<std::vector<StepRecord>> load_step_records(sandbox::Sandbox& sandbox) {
  constexpr std::int64_t page = 200;
  std::vector<StepRecord> records;
  std::uint64_t bytes = 0;
  for (guest::StepNumber before = INT64_MAX; before > 1; before = records.back().number) {
    std::vector<StepRecord> steps =
        sandbox.host().records.list_steps(sandbox.id(), before, page, sandbox::max_code_bytes);
    if (steps.empty()) break;
    for (const StepRecord& step : steps) bytes += step.code.size() + step.result.output.size();
    if (bytes > max_total_bytes) {
      fail(ErrorCode::invalid, "the steps' code and output pass the export's limit of {}",
           format_size(max_total_bytes));
    }
    std::ranges::reverse(steps);
    std::ranges::move(steps, std::back_inserter(records));
    co_await sleep_for(Duration::zero());
  }
  std::ranges::reverse(records);
  co_return records;
}

/// Copies what a rebuild needs out of the sandbox's own layer, which does not last.
void keep_copies(Analysis& analysis, const std::vector<StepRecord>& records,
                 const sandbox::Folders& folders, const guest::Secrets& secrets,
                 sandbox::OutputWriter& writer) {
  BoundedReader layer(folders.upper, max_copy_bytes);
  BoundedReader outputs(folders.outputs, max_copy_bytes);
  const auto keep = [&](const std::string& name, std::optional<std::string> bytes) {
    if (bytes) writer.keep(name, secrets.mask().replace(std::move(*bytes)));
    return bytes ? name : "";
  };
  const auto read = [&](const std::string& path, std::int64_t not_after_ms = INT64_MAX) {
    constexpr std::string_view in_outputs = "/outputs/";
    return path.starts_with(in_outputs) ? outputs.read(path.substr(in_outputs.size()), not_after_ms)
                                        : layer.read(path, not_after_ms);
  };
  for (int count = 0; Event & event : analysis.events) {
    if (event.kind != sandbox::EventKind::write || event.inlined) continue;
    event.append = false;
    event.copy = keep(fmt::format("written-{}", ++count), read(event.path, event.at_ms));
  }
  for (const guest::Package& package : analysis.added) {
    constexpr std::string_view local = "file://";
    if (!package.source.starts_with(local) || !package.source.ends_with(".whl")) continue;
    try {
      const fs::path wheel = percent_decode(package.source.substr(local.size()));
      keep(wheel.filename(), read(wheel));
    } catch (const Error&) {
      continue;  // A rebuild names the package whose wheel it lacks.
    }
  }
  for (std::size_t index = 0; index < records.size(); ++index) {
    const guest::StepResult& result = records[index].result;
    if (result.output_path.empty() || result.output_cut) continue;
    analysis.steps[index].log =
        keep(fmt::format("step-{}.log", records[index].number), layer.read(result.output_path));
  }
}

std::vector<std::string> users_files(const fs::path& outputs, const std::vector<std::string>& own) {
  std::vector<std::string> files;
  for (OutputFile& file : find_output_files(outputs)) {
    if (*fs::path(file.path).begin() != sandbox::export_folder &&
        std::ranges::count(own, file.path) == 0) {
      files.push_back(std::move(file.path));
    }
  }
  return files;
}

std::string describe_export(const Analysis& analysis) {
  std::string text =
      fmt::format("Exported {} to /outputs: {}.", count_of(analysis.steps.size(), "step"),
                  join(analysis.own_files, ", "));
  if (std::ranges::count(analysis.steps, guest::Status::running, &AnalysisStep::status) > 0) {
    append_line(text,
                "A step has not ended, so it is marked as not to be run. Export again later.");
  }
  for (const Event& event : analysis.events) {
    if (event.kind != sandbox::EventKind::write || event.inlined || !event.copy.empty()) continue;
    append_line(text, fmt::format("A rebuild will lack {}: it is over {}, or has changed since it "
                                  "was put there. Offer such data as a run.",
                                  abbreviate(event.path, 200), format_size(max_copy_bytes)));
    break;
  }
  return text;
}

}  // namespace

Task<std::string> export_sandbox(std::shared_ptr<sandbox::Sandbox> sandbox) {
  const Json facts = co_await examine(*sandbox);
  const std::vector<StepRecord> records = co_await load_step_records(*sandbox);
  const sandbox::Folders& folders = sandbox->folders();
  const sandbox::SandboxRecord& record = sandbox->record();
  // Either would give an empty export, perhaps in place of a good one.
  if (record.phase == sandbox::Phase::purged) sandbox->require_live();
  if (record.phase == sandbox::Phase::forming) {
    fail(ErrorCode::unavailable, "This fork is still being copied. Call again.");
  }
  const guest::Secrets secrets(sandbox::read_secrets(record.details).found);
  // A fork's first steps are older than the fork.
  const Timestamp began_at =
      records.empty() ? record.created_at : std::min(record.created_at, records[0].started_at);
  Analysis analysis{.format = analysis_format,
                    .sandbox_id = record.id,
                    .environment = record.details.environment,
                    .image = record.details.image,
                    .hash_seed = record.details.hash_seed,
                    .began_at_ms = began_at.time_since_epoch().count(),
                    .exported_at_ms = timestamp_now().time_since_epoch().count(),
                    .added = sandbox::installs_among(sandbox->manifests().changes())};

  co_await sandbox->manifests().publish(
      [&](sandbox::OutputWriter& writer, const sandbox::Packages& installed) {
        analysis.installed = installed;
        analysis.events = sandbox::read_journal(folders);
        analysis.steps = analysis_steps(records, analysis.events);
        analysis.files = users_files(folders.outputs, writer.published());
        keep_copies(analysis, records, folders, secrets, writer);
        for (const auto& [manager, name] : sandbox::manifest_files) {
          writer.keep(name, sandbox::manifest_text(analysis.added, manager));
        }
        BoundedReader embedded(folders.outputs, max_embedded_bytes);
        const std::string notebook = writer.publish(
            "analysis.ipynb",
            notebook_of(analysis, [&](const fs::path& path) { return embedded.read(path); }));
        writer.publish("HANDOFF.md", handoff_of(analysis, facts, notebook));
        analysis.own_files = writer.published();
        writer.keep(analysis_file, dump_json(analysis, 1));
        flush_file_system(folders.outputs);
      });
  co_return describe_export(analysis);
}

}  // namespace sandkeep::tools
