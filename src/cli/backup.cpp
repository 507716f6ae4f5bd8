#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/sandbox/copies.hpp"

namespace sandkeep::cli {
namespace {

int backup_command(Context& context) {
  const sandbox::CopiesReport report = context.ask("backup", {{"wait", true}}).body;
  const std::string problems = describe_problems(report);
  std::string text = problems;
  if (problems.empty())
    text = "The records and every sandbox that was at rest are in " + report.place + ".";
  if (report.to_fetch > 0) {
    append_line(text, fmt::format("Restored sandboxes still to be fetched: {}.", report.to_fetch));
  }
  context.print(report, text);
  return problems.empty() ? 0 : 1;
}

}  // namespace

Subcommands backup_commands() {
  return {{"backup",
           "Copy what is due to the backup bucket, and return when it is there",
           {json_flag()},
           backup_command}};
}

}  // namespace sandkeep::cli
