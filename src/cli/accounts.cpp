// The operator's commands: tokens, accounts and the audit log.

#include "sandkeep/accounts/audit.hpp"
#include "sandkeep/accounts/tokens.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/cli/table.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::cli {
namespace {

int token_create_command(Context& context) {
  Duration lifetime{};
  if (context.has("--expires")) {
    lifetime = parse_duration(context.text("--expires"));
    if (lifetime == Duration::zero()) fail(ErrorCode::invalid, "--expires must be above zero");
  }
  const Json made = context
                        .ask("token create", {{"subject", context.text("ACCOUNT")},
                                              {"label", context.text("--label")},
                                              {"lifetime_ms", lifetime.count()}})
                        .body;
  context.print(made, made.at("token").get<std::string>());
  if (::isatty(STDERR_FILENO) != 0) {
    fmt::print(stderr, "It is shown only this once. `sandkeep token revoke {}` ends it.\n",
               made.at("id").get<std::string>());
  }
  return 0;
}

int token_ls_command(Context& context) {
  const Json tokens = context.ask("token ls", Json::object()).body;
  context.print(tokens, tokens.empty() ? "No tokens. Make one with `sandkeep token create ACCOUNT`."
                                       : tabulate(tokens, {"id", "account", "created_at",
                                                           "last_used_at", "expires_at", "label"}));
  return 0;
}

int token_revoke_command(Context& context) {
  const std::string id = accounts::Tokens::id_of(context.text("TOKEN"));
  const Json revoked = context.ask("token revoke", {{"subject", id}}).body;
  context.print(revoked, fmt::format("Revoked {}, a token of {}.", id,
                                     revoked.at("account").get<std::string>()));
  return 0;
}

int account_ls_command(Context& context) {
  const Json accounts = context.ask("account ls", Json::object()).body;
  Json rows = accounts;
  for (Json& row : rows) {
    for (const char* key : {"memory", "disk"}) row[key] = format_size(row.at(key));
  }
  context.print(accounts, tabulate(rows, {"account", "sandboxes", "awake", "closed", "memory",
                                          "disk", "tokens", "last_used_at", "removed_at"}));
  return 0;
}

int account_remove_command(Context& context) {
  const std::string name = context.text("ACCOUNT");
  const Json report =
      context.ask("account remove", {{"subject", name}, {"confirmed", context.has("--yes")}}).body;
  std::string text;
  for (const auto& [id, slumber] : report.at("ended").items()) {
    append_line(text, fmt::format("Ended {}.", id));
    append_line(text, tools::describe(slumber.at("dropped").get<guest::Notices>()));
  }
  append_line(text,
              fmt::format("Removed {0}: it cannot come in, and its tokens and links are void. "
                          "Its outputs stay. `sandkeep account restore {1}` undoes this, and "
                          "brings back the sandboxes whose grace has not passed.",
                          name, shell_quote(name)));
  context.print(report, text);
  return 0;
}

int account_restore_command(Context& context) {
  const Json report = context.ask("account restore", {{"subject", context.text("ACCOUNT")}}).body;
  const std::vector<std::string> ids = report.at("restored");
  context.print(report,
                fmt::format("Restored {}, with {}. Its old tokens and links stay void.",
                            context.text("ACCOUNT"), ids.empty() ? "no sandbox" : join(ids, ", ")));
  return 0;
}

int account_renew_command(Context& context) {
  const Json report = context.ask("account renew", {{"subject", context.text("ACCOUNT")}}).body;
  context.print(report,
                fmt::format("{} is new and empty. The removed account is now called {}.",
                            context.text("ACCOUNT"), report.at("former").get<std::string>()));
  return 0;
}

int account_unbind_command(Context& context) {
  context.ask("account unbind", {{"subject", context.text("ACCOUNT")}});
  fmt::print("{} will belong to the next OAuth user who signs in under that name.\n",
             context.text("ACCOUNT"));
  return 0;
}

int audit_command(Context& context) {
  accounts::AuditQuery query{context.text("--account"), context.text("--sandbox")};
  if (context.has("--last")) query.limit = static_cast<std::uint64_t>(context.number("--last"));
  const Json entries = context.ask("audit", query).body;
  context.print(entries, entries.empty() ? "No entries."
                                         : tabulate(entries, {"time", "account", "via", "action",
                                                              "sandbox", "outcome", "subject"}));
  return 0;
}

}  // namespace

Subcommands account_commands() {
  const Argument account{.name = "ACCOUNT", .help = "The account's name", .required = true};
  return {
      {"token", "Manage the tokens for HTTP"},
      {"token create",
       "Print a new token, making the account if need be",
       {account,
        {.name = "--label", .help = "What it is for", .placeholder = "TEXT"},
        {.name = "--expires", .help = "Such as 90d; default: never", .placeholder = "DURATION"},
        json_flag()},
       token_create_command},
      {"token ls", "List the tokens in force", {json_flag()}, token_ls_command},
      {"token revoke",
       "End a token at once",
       {{.name = "TOKEN", .help = "Its ID, or the token itself", .required = true}, json_flag()},
       token_revoke_command},
      {"account", "Manage accounts"},
      {"account ls", "List every account, and what it uses", {json_flag()}, account_ls_command},
      {"account remove",
       "Shut an account out, and end its sandboxes",
       {account, flag("--yes", "Even if it has live sandboxes"), json_flag()},
       account_remove_command},
      {"account restore", "Undo a removal", {account, json_flag()}, account_restore_command},
      {"account renew",
       "Give a removed account's name to a new and empty one",
       {account, json_flag()},
       account_renew_command},
      {"account unbind",
       "Let another OAuth subject or issuer sign in to an account",
       {account},
       account_unbind_command},
      {"audit",
       "Show who called what",
       {{.name = "--account", .help = "Only this account's calls", .placeholder = "NAME"},
        {.name = "--sandbox", .help = "Only calls in this sandbox", .placeholder = "ID"},
        {.name = "-n,--last", .help = "How many; default: 100", .takes = Takes::number},
        json_flag()},
       audit_command}};
}

}  // namespace sandkeep::cli
