#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Reply> run_script(Call& call) {
  return run_step(call, call.arguments.value("language", guest::Language::python),
                  call.take("code"));
}

}  // namespace

Tool run_script_tool() {
  return {{.name = "run_script",
           .title = "Run code",
           .description =
               "Run Python in a persistent sandbox, like a notebook cell: variables and imports "
               "stay for later calls and later chats, the last expression is shown, and matplotlib "
               "figures come back as images. Reuse this chat's sandbox_id and what is already "
               "loaded in it. A crash, timeout or interrupt does not lose earlier variables. "
               "Output over 10,000 characters or 200 lines is cut and stored whole in a file. A "
               "long step answers `running` and goes on; get its result with `status`.",
           .parameters = {sandbox_parameter(),
                          {"code", mcp::Type::content, mcp::Need::required, "The code to run."},
                          {"language",
                           mcp::Type::string,
                           mcp::Need::optional,
                           "Default: python.",
                           {"python", "bash"}},
                          timeout_parameter()}},
          run_script};
}

}  // namespace sandkeep::tools
