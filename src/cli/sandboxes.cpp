// The commands that look at sandboxes and change their state.

#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/cli/table.hpp"
#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::cli {
namespace {

int print_sandbox(Context& context, std::string operation) {
  const Json facts = context.ask(std::move(operation), {{"id", context.text("ID")}}).body;
  std::string text = "Sandbox: " + facts.at("sandbox_id").get<std::string>();
  append_line(text, tools::describe_sandbox(facts));
  append_line(text, "Outputs: " + facts.at("outputs").get<std::string>());
  append_line(text, tools::describe(facts.at("notices").get<guest::Notices>()));
  context.print(facts, text);
  return 0;
}

int ls_command(Context& context) {
  const Json summaries = context.ask("list", {{"all", context.has("--all")}}).body;
  std::string text = summaries.empty() ? "No sandboxes." : "";
  for (const Json& summary : summaries) append_line(text, tools::describe_summary(summary));
  context.print(summaries, text);
  return 0;
}

int replicas_command(Context& context) {
  const Json replicas = context.ask("replicas", Json::object()).body;
  context.print(replicas, replicas.empty()
                              ? "This is a single machine: the configuration has no [cluster]."
                              : tabulate(replicas, {"replica", "address", "state", "room_percent",
                                                    "sandboxes", "awake", "ended"}));
  return 0;
}

int show_command(Context& context) {
  return print_sandbox(context, "show");
}

int restore_command(Context& context) {
  return print_sandbox(context, "restore");
}

int hibernate_command(Context& context) {
  const std::string id = context.text("ID");
  const Json slumber =
      context.ask("hibernate", {{"id", id}, {"interrupt", context.has("--interrupt")}}).body;
  context.print(slumber, describe_slumber(id, slumber));
  return 0;
}

int end_command(Context& context) {
  const mcp::ToolResult result =
      context
          .ask("tool",
               {{"name", "end_sandbox"}, {"arguments", {{"sandbox_id", context.text("ID")}}}})
          .body;
  if (result.is_error) fail(ErrorCode::failed, "{}", result.text);
  context.print(result.meta.at(tools::result_key), result.text);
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

Subcommands sandbox_commands() {
  return {
      {"ls",
       "List your sandboxes",
       {json_flag(), flag("-a,--all", "Also those that have ended or expired")},
       ls_command},
      {"show", "Show what a sandbox holds", {sandbox_id(), json_flag()}, show_command},
      {"hibernate",
       "Put a sandbox to sleep now",
       {sandbox_id(), json_flag(), flag("--interrupt", "Interrupt its steps, instead of waiting")},
       hibernate_command},
      {"end", "End a sandbox; its outputs stay", {sandbox_id(), json_flag()}, end_command},
      {"restore",
       "Bring back an ended or expired sandbox",
       {sandbox_id(), json_flag()},
       restore_command},
      {"replicas", "List the replicas, and what each holds", {json_flag()}, replicas_command}};
}

}  // namespace sandkeep::cli
