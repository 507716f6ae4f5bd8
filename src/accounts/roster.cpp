#include "sandkeep/accounts/roster.hpp"

#include "sandkeep/base/crypto.hpp"

namespace sandkeep::accounts {

std::optional<Account> Roster::find(const std::string& name) {
  std::optional<Account> account;
  store_.execute(
      "SELECT created_at, link_key, subject, removed_at, version FROM accounts WHERE name = ?",
      {name}, [&](const sandbox::Row& row) {
        account = {.name = name,
                   .created_at = Timestamp(Duration(row.integer(0))),
                   .link_key = std::string(row.text(1)),
                   .subject = std::string(row.text(2)),
                   .version = row.integer(4)};
        if (row.integer(3) != 0) account->removed_at.emplace(Duration(row.integer(3)));
      });
  return account;
}

std::vector<std::string> Roster::names() {
  std::vector<std::string> names;
  store_.execute("SELECT name FROM accounts ORDER BY name", {},
                 [&](const sandbox::Row& row) { names.emplace_back(row.text(0)); });
  return names;
}

Account Roster::enrol(const std::string& name) {
  std::optional<Account> account = find(name);
  if (!account) save(account.emplace(blank(name)));
  if (account->removed_at) {
    fail(ErrorCode::denied,
         "The account {} has been removed. The operator can undo that with `sandkeep account "
         "restore`, or start it afresh with `sandkeep account renew`.",
         name);
  }
  return std::move(*account);
}

void Roster::save(const Account& account) {
  store_.execute(
      "REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?)",
      {account.name, in_ms(account.created_at), Store::Blob{account.link_key}, account.subject,
       in_ms(account.removed_at.value_or(Timestamp())), account.version});
}

void Roster::amend(Account account) {
  const std::int64_t before = find(account.name).value_or(account).version;
  account.version = std::max(before + 1, in_ms(timestamp_now()));
  save(account);
}

Account Roster::blank(const std::string& name) {
  return {.name = name, .created_at = timestamp_now(), .link_key = random_bytes(32)};
}

}  // namespace sandkeep::accounts
