// The commands that offer data folders, and grant outputs to colleagues.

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
  alone.buckets.clear();
  const std::size_t count = sandbox::list_runs(alone, local_account()).runs.size();
  fmt::print("{} offers {}, one for each child folder.\n", folder.native(), count_of(count, "run"));
  if (count == 0) fmt::print("To offer the folder itself as a run, add its parent.\n");
  return 0;
}

int runs_ls_command(Context& context) {
  Json runs = Json::array();
  std::string text;
  const sandbox::RunList list = sandbox::list_runs(*context.config.current(), local_account());
  for (const auto& [name, source] : list.runs) {
    runs.push_back({{"name", name}, {"path", source}});
    append_line(text, fmt::format("{}\t{}", name, source));
  }
  for (const std::string& problem : list.problems) fmt::print(stderr, "sandkeep: {}\n", problem);
  context.print(runs, runs.empty() ? "No runs. Offer some with `sandkeep runs add FOLDER`." : text);
  return list.problems.empty() ? 0 : 1;
}

/// `outcome` is given the account and the run.
int change_grant(Context& context, std::string operation,
                 fmt::format_string<std::string, std::string> outcome) {
  const Json grant = context
                         .ask(std::move(operation), {{"id", context.text("ID")},
                                                     {"subject", context.text("ACCOUNT")},
                                                     {"owner", context.text("--owner")}})
                         .body;
  context.print(grant, fmt::format(outcome, grant.at("account").get<std::string>(),
                                   grant.at("run").get<std::string>()));
  return 0;
}

int runs_grant_command(Context& context) {
  return change_grant(context, "runs grant", "{} can now mount the run {}, read-only.");
}

int runs_revoke_command(Context& context) {
  return change_grant(context, "runs revoke", "{} can no longer mount the run {}.");
}

int runs_grants_command(Context& context) {
  const Json grants = context.ask("runs grants", {{"owner", context.text("--owner")}}).body;
  std::string text;
  for (const Json& grant : grants) {
    append_line(text, fmt::format("{}\tfrom {} to {}", grant.value("run", ""),
                                  grant.value("owner", ""), grant.value("account", "")));
  }
  context.print(grants, grants.empty() ? "No grants." : text);
  return 0;
}

}  // namespace

Subcommands run_folder_commands() {
  const Argument owner{.name = "--owner",
                       .help = "For the operator: the account to act for",
                       .placeholder = "ACCOUNT"};
  const std::vector<Argument> of_a_grant{
      sandbox_id(), {.name = "ACCOUNT", .required = true}, owner, json_flag()};
  return {
      {"runs", "Offer data folders, and share outputs"},
      {"runs add",
       "Offer each child folder of FOLDER as a run",
       {{.name = "FOLDER", .required = true},
        {.name = "--account", .help = "Who may mount them; default: you", .takes = Takes::list}},
       runs_add_command},
      {"runs ls", "List the runs that you may mount", {json_flag()}, runs_ls_command},
      {"runs grant", "Let a colleague mount a sandbox's outputs", of_a_grant, runs_grant_command},
      {"runs revoke", "Take such a grant back", of_a_grant, runs_revoke_command},
      {"runs grants",
       "List the grants that you gave and got",
       {owner, json_flag()},
       runs_grants_command}};
}

}  // namespace sandkeep::cli
