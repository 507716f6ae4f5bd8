// The commands that offer data folders.

#include "sandkeep/sandbox/runs.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {

namespace {

int runs_add_command(Context& context) {
  std::error_code error;
  const fs::path folder = fs::canonical(context.text("FOLDER"), error);
  if (error || !fs::is_directory(folder))
    fail(ErrorCode::not_found, "{} is not a folder", context.text("FOLDER"));
  config::Config alone = *context.config.current();
  if (std::ranges::count(alone.runs, folder, &config::RunFolder::path) == 0) {
    context.config.add_run_folder(folder, context.list("--account"));
  } else if (context.has("--account")) {
    fail(ErrorCode::invalid, "{} is already offered; edit its accounts in {}", folder.native(),
         context.config.path().native());
  }
  alone.runs = {{folder, {{"*"}}}};
  const std::size_t count = sandbox::list_runs(alone, local_account()).size();
  fmt::print("{} offers {}, one for each child folder.\n", folder.native(), count_of(count, "run"));
  if (count == 0) fmt::print("To offer the folder itself as a run, add its parent.\n");
  return 0;
}

int runs_ls_command(Context& context) {
  Json runs = Json::array();
  std::string text;
  for (const auto& [name, folder] :
       sandbox::list_runs(*context.config.current(), local_account())) {
    runs.push_back({{"name", name}, {"path", folder.native()}});
    append_line(text, fmt::format("{}\t{}", name, folder.native()));
  }
  context.print(runs, runs.empty() ? "No runs. Offer some with `sandkeep runs add FOLDER`." : text);
  return 0;
}

}  // namespace

Subcommands run_folder_commands() {
  return {
      {"runs", "Offer data folders"},
      {"runs add",
       "Offer each child folder of FOLDER as a run",
       {{.name = "FOLDER", .required = true},
        {.name = "--account", .help = "Who may mount them; default: you", .takes = Takes::list}},
       runs_add_command},
      {"runs ls", "List the runs that you may mount", {json_flag()}, runs_ls_command}};
}

}  // namespace sandkeep::cli
