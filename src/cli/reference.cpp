#include "sandkeep/tools/reference.hpp"

#include "sandkeep/cli/command_set.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::cli {
namespace {

int reference_command(Context& context) {
  if (context.has("--man")) {
    fmt::print("{}", manual_page());
    return 0;
  }
  const mcp::Catalog catalog = tools::catalog(config::Config(), "");
  fmt::print("{}",
             context.wants_json() ? tools::tool_schemas(catalog) : tools::tool_reference(catalog));
  return 0;
}

}  // namespace

Subcommands reference_commands() {
  return {{"reference",
           "Print the tool reference",
           {json_flag(),
            {.name = "--man",
             .help = "Print the commands' manual page instead",
             .takes = Takes::nothing,
             .excludes = "--json"}},
           reference_command}};
}

}  // namespace sandkeep::cli
