#include "sandkeep/cli/rebuild.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/output_writer.hpp"

namespace sandkeep::cli {
namespace {

/// Its time is when the export was copied.
fs::path export_record_in(const fs::path& folder) {
  return folder / sandbox::export_folder / tools::analysis_file;
}

void refuse_later_changes(const fs::path& place, fs::file_time_type copied_at) {
  const auto examine = [&](const fs::path& file) {
    if (!fs::is_regular_file(file) || fs::last_write_time(file) <= copied_at) return;
    fail(ErrorCode::invalid, "{} changed after the last export; move it, or use another folder",
         dump_json(file.native()));
  };
  examine(place);
  if (!fs::is_directory(place)) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(place)) {
    examine(entry.path());
  }
}

/// A later export of a sandbox may replace an earlier one that nobody has edited, and nothing else.
void refuse_to_overwrite(Context& context, const std::string& id, const fs::path& folder) {
  const bool again =
      fs::exists(folder / sandbox::export_folder) && read_analysis(folder).sandbox_id == id;
  const Json request = {
      {"id", id}, {"path", guest::layout::outputs}, {"offset", 0}, {"on_host", true}};
  const Frame listing = context.ask("fetch", request);
  for (const std::string_view name : split(listing.payload, '\0')) {
    if (again) refuse_later_changes(folder / name, fs::last_write_time(export_record_in(folder)));
    if (again || !fs::exists(fs::symlink_status(folder / name))) continue;
    fail(ErrorCode::invalid, "{} is in the way; export to another folder",
         dump_json((folder / name).native()));
  }
}

int export_command(Context& context) {
  const Frame exported = context.ask("export", {{"id", context.text("ID")}});
  const std::string id = exported.body.at("id");
  print_report(exported.payload);
  if (!context.has("--to")) return 0;
  const fs::path folder = context.text("--to");
  refuse_to_overwrite(context, id, folder);
  download_outputs(context, id, folder);
  ::utimensat(AT_FDCWD, export_record_in(folder).c_str(), nullptr, 0);
  print_report(fmt::format("Copied the outputs to {}.", folder.native()));
  return 0;
}

std::string make_sandbox_for(Context& context, const tools::Analysis& analysis) {
  const std::string chosen = context.text("--environment");
  std::string id = context
                       .ask("create_for_rebuild",
                            {{"name", trim("rebuild " + abbreviate(analysis.sandbox_id, 40))},
                             {"environment", chosen.empty() ? analysis.environment : chosen},
                             {"chosen", !chosen.empty()},
                             {"network", context.text("--network")},
                             {"hash_seed", analysis.hash_seed}})
                       .body;
  print_report("Sandbox: " + id);
  return id;
}

int install_requirements(Context& context, const fs::path& file) {
  const std::string id = make_sandbox_for(context, {});
  const fs::path copy = fs::path(guest::layout::pins) / "requirements.txt";
  upload(context, file, id, copy);
  const Json request = {{"id", id}, {"language", "bash"}, {"timeout_ms", 0}};
  const Frame step = context.ask(
      "run", request, fmt::format("{} install {}", guest::layout::rebuild_helper, copy.native()));
  print_report(step.payload);
  return step.body.at("result").at("status") == "ok" ? 0 : 1;
}

int rebuild_command(Context& context) {
  const fs::path folder = context.text("DIR");
  if (fs::is_regular_file(folder)) return install_requirements(context, folder);
  const tools::Analysis analysis = read_analysis(folder);
  const std::string id = make_sandbox_for(context, analysis);
  const bool complete = replay_analysis(context, id, analysis, folder);

  // The original comes in only now, so that no step could read its results. The comparing unpacks
  // archives that anyone may have made, which is work for a sandbox.
  context.ask("export", {{"id", id}});
  const fs::path original_export = fs::path(guest::layout::rebuild_scratch) / "original";
  upload(context, folder, id, original_export);
  const Json verdict = parse_json(
      run_rebuild_helper(context, id, {"compare", original_export, guest::layout::outputs}));
  print_report(verdict.at("report").get<std::string>());
  const std::string cause = verdict.at("cause");
  if (complete && cause.empty()) {
    print_report("Reproduced.");
    return 0;
  }
  print_report(fmt::format("Not reproduced: {}.",
                           cause.empty() ? "not every input could be put in place" : cause));
  return 1;
}

}  // namespace

std::string run_rebuild_helper(Context& context, const std::string& id,
                               const std::vector<std::string>& arguments) {
  return context.ask("rebuild_helper", {{"id", id}, {"arguments", arguments}}).payload;
}

void print_report(std::string_view text) {
  std::string line(trim(text));
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  write_all(STDOUT_FILENO, line + "\n", "standard output");
}

Subcommands rebuild_commands() {
  return {{"export",
           "Write a sandbox's notebook, manifests and handoff to its outputs",
           {sandbox_id(),
            {.name = "--to", .help = "Also copy the outputs to this folder", .placeholder = "DIR"}},
           export_command},
          {"rebuild",
           "Replay an export in a new sandbox, and check that it reproduces",
           {{.name = "DIR",
             .help = "An export; or a requirements file, to install only",
             .required = true},
            {.name = "--environment", .help = "Default: the export's, unless that has secrets"},
            {.name = "--network",
             .help = "Default: the most that the environment allows",
             .choices = {"none", "trusted", "full"}}},
           rebuild_command}};
}

}  // namespace sandkeep::cli
