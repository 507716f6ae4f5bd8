// The ledger's SQL: which rows have changed, and how another replica's are merged.

#include "sandkeep/accounts/ledger.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

constexpr std::int64_t changes_on_a_page = 1000;

}  // namespace

/// The list is in memory and starts with every row, so the file's format is a single machine's.
void Ledger::record_changes() {
  store_.execute_script(R"(
    PRAGMA temp_store = MEMORY;
    CREATE TEMP TABLE changes (
      number INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT UNIQUE, token TEXT UNIQUE);
    INSERT INTO changes (account) SELECT name FROM accounts;
    INSERT INTO changes (token) SELECT id FROM tokens;
  )");
  for (const char* event : {"INSERT", "UPDATE"}) {
    for (const auto& [kind, key] : {std::pair("account", "name"), std::pair("token", "id")}) {
      const std::string trigger = fmt::format(
          "CREATE TEMP TRIGGER {1}_{0} AFTER {0} ON main.{1}s BEGIN "
          "DELETE FROM changes WHERE {1} = new.{2}; INSERT INTO changes ({1}) VALUES (new.{2}); "
          "END",
          event, kind, key);
      store_.execute_script(trigger.c_str());
    }
  }
}

Json Ledger::changes_since(const Json& cursor) {
  const bool ours = cursor.contains("epoch") && cursor["epoch"] == epoch_;
  const std::int64_t after = ours ? cursor.at("number").get<std::int64_t>() : 0;
  const std::int64_t last = std::max(
      after, store_.integer("SELECT max(number) FROM "
                            "(SELECT number FROM changes WHERE number > ? ORDER BY number LIMIT ?)",
                            {after, changes_on_a_page}));
  Json changes = {{"cursor", {{"epoch", epoch_}, {"number", last}}},
                  {"accounts", Json::array()},
                  {"tokens", Json::array()}};
  store_.execute(
      "SELECT name, created_at, subject, removed_at, version "
      "FROM changes JOIN accounts ON name = account WHERE number > ? AND number <= ?",
      {after, last}, [&](const sandbox::Row& row) {
        changes["accounts"].push_back({{"name", row.text(0)},
                                       {"created_at", row.integer(1)},
                                       {"subject", row.text(2)},
                                       {"removed_at", row.integer(3)},
                                       {"version", row.integer(4)}});
      });
  store_.execute(
      "SELECT id, digest, tokens.account, label, created_at, expires_at, used_at, revoked_at "
      "FROM changes JOIN tokens ON id = token WHERE number > ? AND number <= ?",
      {after, last}, [&](const sandbox::Row& row) {
        changes["tokens"].push_back({{"id", row.text(0)},
                                     {"digest", encode_base64(row.text(1))},
                                     {"account", row.text(2)},
                                     {"label", row.text(3)},
                                     {"created_at", row.integer(4)},
                                     {"expires_at", row.integer(5)},
                                     {"used_at", row.integer(6)},
                                     {"revoked_at", row.integer(7)}});
      });
  return changes;
}

/// Only a row that differs is written, or replicas would pass a change round for ever.
bool Ledger::merge(const Json& changes, bool from_keeper) {
  const auto text = [](const Json& row, const char* key) -> std::string_view {
    return row.at(key).get_ref<const std::string&>();
  };
  const auto time = [](const Json& row, const char* key) {
    return row.at(key).get<std::int64_t>();
  };
  const auto written = [&] { return store_.integer("SELECT total_changes()"); };
  const std::int64_t before = written();
  store_.transaction([&] {
    for (const Json& row : changes.at("accounts")) {
      // A removal voids the account's links, here as at the keeper.
      store_.execute(
          "INSERT INTO accounts VALUES (?1, ?2, ?3, ?4, ?5, ?7) ON CONFLICT (name) DO UPDATE "
          "SET created_at = ?2, subject = ?4, removed_at = ?5, version = ?7, "
          "link_key = iif(removed_at = ?5, link_key, ?3) "
          "WHERE ?7 > version "
          "OR ?6 AND ?7 = version AND (created_at, subject, removed_at) != (?2, ?4, ?5)",
          {text(row, "name"), time(row, "created_at"), Store::Blob{Roster::blank("").link_key},
           text(row, "subject"), time(row, "removed_at"), std::int64_t{from_keeper},
           time(row, "version")});
    }
    for (const Json& row : changes.at("tokens")) {
      store_.execute(
          "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE "
          "SET used_at = max(used_at, ?7), revoked_at = max(revoked_at, ?8) "
          "WHERE used_at < ?7 OR revoked_at < ?8",
          {text(row, "id"), Store::Blob{decode_base64(text(row, "digest"))}, text(row, "account"),
           text(row, "label"), time(row, "created_at"), time(row, "expires_at"),
           time(row, "used_at"), time(row, "revoked_at")});
    }
  });
  return written() != before;
}

}  // namespace sandkeep::accounts
