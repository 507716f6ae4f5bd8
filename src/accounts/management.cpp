#include "sandkeep/accounts/management.hpp"

#include <algorithm>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

using sandbox::Phase;
using sandbox::SandboxRecord;

constexpr std::array open_phases{Phase::live, Phase::forming};
constexpr std::array closed_phases{Phase::ended, Phase::expired, Phase::purged};

std::vector<SandboxRecord> records_of(Directory& directory, const std::string& account,
                                      std::span<const Phase> phases) {
  std::vector<SandboxRecord> all;
  for (const Phase phase : phases) {
    std::ranges::move(directory.registry().host().records.list(account, phase, -1),
                      std::back_inserter(all));
  }
  return all;
}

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

Json describe_use(Directory& directory, const Account& account) {
  const std::vector<SandboxRecord> live = records_of(directory, account.name, open_phases);
  const std::vector<SandboxRecord> closed = records_of(directory, account.name, closed_phases);
  std::uint64_t awake = 0;
  std::uint64_t memory = 0;
  std::uint64_t disk = 0;
  Timestamp used_at;
  for (const auto* records : {&live, &closed}) {
    for (const SandboxRecord& stored : *records) {
      const auto loaded = directory.registry().loaded(stored.id);
      const SandboxRecord& record = loaded ? loaded->record() : stored;
      const bool is_up = record.power != sandbox::Power::hibernated;
      awake += is_up;
      if (loaded && is_up) memory += loaded->usage().memory;
      disk += record.details.disk_used;
      used_at = std::max(used_at, record.last_used_at);
    }
  }
  return {{"account", account.name},
          {"sandboxes", live.size()},
          {"awake", awake},
          {"closed", closed.size()},
          {"memory", memory},
          {"disk", disk},
          {"last_used_at", time_or_null(in_ms(used_at))},
          {"removed_at", time_or_null(in_ms(account.removed_at.value_or(Timestamp())))}};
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

Json list_accounts(Directory& directory) {
  const Json tokens = directory.tokens().list();
  Json accounts = Json::array();
  for (const std::string& name : directory.roster().names()) {
    accounts.push_back(describe_use(directory, known_account(directory, name)));
    accounts.back()["tokens"] =
        std::ranges::count_if(tokens, [&](const Json& token) { return token["account"] == name; });
  }
  return accounts;
}

Task<Json> remove_account(Directory& directory, std::string name, bool confirmed) {
  Account account = known_account(directory, name);
  if (name == local_account()) fail(ErrorCode::invalid, "{} is the operator's own account", name);
  const std::vector<SandboxRecord> live = records_of(directory, name, open_phases);
  if (!live.empty() && !confirmed) {
    fail(ErrorCode::invalid,
         "nothing was done: {} has {} live, whose steps and jobs would be stopped, and whose files "
         "and variables would be deleted after `grace`. Add --yes to go on.",
         name, live.size() == 1 ? "1 sandbox" : fmt::format("{} sandboxes", live.size()));
  }
  account.removed_at = account.removed_at.value_or(timestamp_now());
  account.link_key = Roster::blank(name).link_key;
  directory.store().transaction([&] {
    directory.roster().save(account);
    directory.tokens().revoke_all(name);
  });
  co_await directory.store().secure();

  Json ended = Json::object();
  // Twice, since a call that was under way may still make one.
  for (int pass = 0; pass < 2; ++pass) {
    for (const SandboxRecord& record : records_of(directory, name, open_phases)) {
      co_await directory.registry().await_files(name, record.id);
      const auto sandbox = directory.registry().find(name, record.id);
      ended[record.id] = co_await sandbox->close(Phase::ended);
    }
  }
  co_await directory.registry().host().records.flush();
  co_return ended;
}

Task<std::vector<std::string>> restore_account(Directory& directory, std::string name) {
  Account account = removed_account(directory, name);
  std::vector<std::string> restored;
  for (const SandboxRecord& record : records_of(directory, name, std::array{Phase::ended})) {
    if (record.closed_at < *account.removed_at) continue;
    co_await directory.registry().await_files(name, record.id);
    const auto sandbox = directory.registry().find(name, record.id);
    if (!co_await failure_of(sandbox->reopen())) restored.push_back(record.id);
  }
  account.removed_at.reset();
  directory.roster().save(account);
  co_await directory.store().secure();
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
  directory.roster().save(past);
  directory.registry().transfer(name, past.name);
  co_await directory.memories().transfer(name, past.name);
  // The name is free only once no power cut can give it back the sandboxes.
  co_await directory.registry().host().records.flush();
  directory.roster().save(Roster::blank(name));
  co_await directory.store().secure();
  co_return past.name;
}

Task<> unbind_account(Directory& directory, std::string name) {
  Account account = known_account(directory, name);
  account.subject.clear();
  directory.roster().save(account);
  co_await directory.store().secure();
}

}  // namespace sandkeep::accounts
