#include "sandkeep/tools/reference.hpp"

#include "sandkeep/cli/commands.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::cli {
namespace {

int reference_command(Context& context) {
  const mcp::Catalog catalog = tools::catalog(config::Config(), "");
  fmt::print("{}",
             context.wants_json() ? tools::tool_schemas(catalog) : tools::tool_reference(catalog));
  return 0;
}

}  // namespace

Subcommands reference_commands() {
  return {{"reference", "Print the tool reference", {json_flag()}, reference_command}};
}

}  // namespace sandkeep::cli
