#include "sandkeep/accounts/management.hpp"

#include <algorithm>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

Account known_account(Directory& directory, const std::string& name) {
  std::optional<Account> account = directory.roster().find(name);
  if (account) return std::move(*account);
  fail(ErrorCode::not_found, "there is no account {}; `sandkeep account ls` lists them",
       dump_json(abbreviate(name)));
}

Account removed_account(Directory& directory, const std::string& name) {
  Account account = known_account(directory, name);
  if (!account.removed_at) fail(ErrorCode::invalid, "the account {} has not been removed", name);
  return account;
}

Task<> save_everywhere(Directory& directory, Account account) {
  directory.roster().amend(account);
  co_await directory.store().secure();
  co_await directory.ledger().spread();
}

/// What the configuration gives to an account by its name.
std::vector<std::string> grants_to(const std::string& account, const config::Config& config) {
  const auto names = [&](const std::vector<std::string>& accounts) {
    return std::ranges::count(accounts, account) > 0;
  };
  std::vector<std::string> grants;
  for (const config::RunFolder& runs : config.runs) {
    if (names(runs.audience.accounts)) grants.push_back("the runs in " + runs.path.native());
  }
  for (const auto& [bucket, audience] : config.buckets) {
    if (names(audience.accounts)) grants.push_back("the runs in " + bucket.url);
  }
  for (const config::GitCredential& login : config.git.credentials) {
    if (names(login.audience.accounts)) grants.push_back("the git credential for " + login.host);
  }
  for (const auto& [name, connector] : config.connectors.by_name) {
    if (names(connector.audience.accounts)) grants.push_back("the connector " + name);
  }
  if (config.accounts.permissions.contains(account)) grants.emplace_back("its own permissions");
  return grants;
}

}  // namespace

Json list_accounts(Directory& directory, const cluster::Answers& use) {
  const Json tokens = directory.tokens().list();
  Json accounts = Json::array();
  for (const std::string& name : directory.roster().names()) {
    const Use total = total_use(use, name);
    const Timestamp removed_at = known_account(directory, name).removed_at.value_or(Timestamp());
    Json& row = accounts.emplace_back(total);
    row.update({{"account", name},
                {"last_used_at", time_or_null(total.last_used_at)},
                {"removed_at", time_or_null(in_ms(removed_at))}});
    row["tokens"] =
        std::ranges::count_if(tokens, [&](const Json& token) { return token["account"] == name; });
  }
  return accounts;
}

Task<Json> remove_account(Directory& directory, std::string name, bool confirmed) {
  Account account = known_account(directory, name);
  if (name == local_account()) fail(ErrorCode::invalid, "{} is the operator's own account", name);
  const std::uint64_t live = confirmed ? 0 : co_await count_live_everywhere(directory, name);
  if (live > 0) {
    fail(ErrorCode::invalid,
         "nothing was done: {} has {} live, whose steps and jobs would be stopped, and whose files "
         "and variables would be deleted after `grace`. Add --yes to go on.",
         name, live == 1 ? "1 sandbox" : fmt::format("{} sandboxes", live));
  }
  account.removed_at = account.removed_at.value_or(timestamp_now());
  account.link_key = Roster::blank(name).link_key;
  directory.store().transaction([&] {
    directory.roster().amend(account);
    directory.tokens().revoke_all(name);
  });
  co_await directory.store().secure();

  co_await directory.ledger().spread();
  co_return co_await end_everywhere(directory, name);
}

Task<std::vector<std::string>> restore_account(Directory& directory, std::string name) {
  Account account = removed_account(directory, name);
  const Json restored = co_await reopen_everywhere(directory, name, *account.removed_at);
  account.removed_at.reset();
  co_await save_everywhere(directory, account);
  co_return restored;
}

Task<std::string> renew_account(Directory& directory, std::string name) {
  removed_account(directory, name);
  const auto grants = grants_to(name, *directory.registry().host().config.checked());
  if (!grants.empty()) {
    fail(ErrorCode::invalid, "a new {0} would inherit {1}; first take {0} out of the configuration",
         name, join(grants, ", "));
  }
  co_await remove_account(directory, name, true);

  Account past = removed_account(directory, name);
  for (int number = 1; directory.roster().find(past.name); ++number) {
    past.name = fmt::format("{}~{}", name, number);
  }
  directory.roster().amend(past);
  // The name is free only once no power cut can give it back the sandboxes.
  co_await transfer_everywhere(directory, name, past.name);
  co_await directory.memories().transfer(name, past.name);
  co_await save_everywhere(directory, Roster::blank(name));
  co_return past.name;
}

Task<> unbind_account(Directory& directory, std::string name) {
  Account account = known_account(directory, name);
  account.subject.clear();
  co_await save_everywhere(directory, account);
}

}  // namespace sandkeep::accounts
