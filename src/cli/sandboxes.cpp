// The commands that look at sandboxes and change their state.

#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::cli {
namespace {

int print_sandbox(Context& context, std::string operation) {
  const Json facts = context.ask(std::move(operation), {{"id", context.options.id}}).body;
  std::string text = "Sandbox: " + facts.at("sandbox_id").get<std::string>();
  append_line(text, tools::describe_sandbox(facts));
  append_line(text, "Outputs: " + facts.at("outputs").get<std::string>());
  append_line(text, tools::describe(facts.at("notices").get<guest::Notices>()));
  context.print(facts, text);
  return 0;
}

}  // namespace

std::string describe_slumber(const std::string& id, const Json& slumber) {
  const sandbox::Slumber outcome = slumber;
  std::string text =
      fmt::format("{} is hibernated ({}).", id, Json(outcome.way).get<std::string>());
  append_line(text, tools::describe(outcome.dropped));
  return text;
}

int ls_command(Context& context) {
  const Json summaries = context.ask("list", {{"all", context.options.all}}).body;
  std::string text = summaries.empty() ? "No sandboxes." : "";
  for (const Json& summary : summaries) append_line(text, tools::describe_summary(summary));
  context.print(summaries, text);
  return 0;
}

int show_command(Context& context) {
  return print_sandbox(context, "show");
}

int restore_command(Context& context) {
  return print_sandbox(context, "restore");
}

int hibernate_command(Context& context) {
  const Options& options = context.options;
  const Json slumber =
      context.ask("hibernate", {{"id", options.id}, {"interrupt", options.interrupt}}).body;
  context.print(slumber, describe_slumber(options.id, slumber));
  return 0;
}

int end_command(Context& context) {
  const mcp::ToolResult result =
      context
          .ask("tool",
               {{"name", "end_sandbox"}, {"arguments", {{"sandbox_id", context.options.id}}}})
          .body;
  if (result.is_error) fail(ErrorCode::failed, "{}", result.text);
  context.print(result.meta.at(tools::result_key), result.text);
  return 0;
}

}  // namespace sandkeep::cli
