// The commands that prepare a host.

#include <algorithm>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/sandbox/runs.hpp"
#include "sandkeep/tools/reference.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::cli {

int image_build_command(Context& context) {
  const container::Images images(context.config.current()->images_dir);
  if (context.options.if_missing && images.find(container::default_image)) return 0;
  fmt::print(stderr, "Built {}. New sandboxes use it; existing ones keep theirs.\n",
             images.build_default());
  return 0;
}

int runs_add_command(Context& context) {
  std::error_code error;
  const fs::path folder = fs::canonical(context.options.source, error);
  if (error || !fs::is_directory(folder))
    fail(ErrorCode::not_found, "{} is not a folder", context.options.source);
  config::Config alone = *context.config.current();
  if (std::ranges::count(alone.runs, folder, &config::RunFolder::path) == 0) {
    context.config.add_run_folder(folder, context.options.accounts);
  } else if (!context.options.accounts.empty()) {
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

int reference_command(Context& context) {
  const mcp::Catalog catalog = tools::catalog(config::Config());
  fmt::print("{}",
             context.options.json ? tools::tool_schemas(catalog) : tools::tool_reference(catalog));
  return 0;
}

}  // namespace sandkeep::cli
