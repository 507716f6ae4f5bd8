#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Reply> bash(Call& call) {
  return run_step(call, guest::Language::bash, call.take("command"));
}

}  // namespace

Tool bash_tool() {
  return {
      {.name = "bash",
       .title = "Run a shell command",
       .description =
           "Run a bash command as root in the sandbox (Debian, with git, ripgrep and jq). The "
           "working directory, at first /workspace, and exported variables carry over to the "
           "next bash call. Stdin is empty. A job started with & lives on; redirect its output "
           "to a file to read it later. Long output is cut and stored whole in a file. A long "
           "command answers `running` and goes on; get its result with `status`.",
       .parameters = {sandbox_parameter(),
                      {"command", mcp::Type::content, mcp::Need::required, "The command to run."},
                      timeout_parameter()}},
      bash};
}

}  // namespace sandkeep::tools
