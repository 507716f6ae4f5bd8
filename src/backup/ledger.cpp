#include "sandkeep/backup/ledger.hpp"

#include <array>

#include "sandkeep/sandbox/migrations.hpp"

namespace sandkeep::backup {
namespace {

using sandbox::Row;

/// Released entries never change.
constexpr std::array ledger_migrations{R"(
  CREATE TABLE tenure (value TEXT NOT NULL) STRICT;
  INSERT INTO tenure VALUES ('{}');

  CREATE TABLE entries (key TEXT PRIMARY KEY, page INTEGER NOT NULL, entry TEXT NOT NULL) STRICT;
  CREATE INDEX entries_by_page ON entries (page);

  CREATE TABLE uses (
    key TEXT NOT NULL,
    part TEXT NOT NULL,
    object TEXT NOT NULL,
    PRIMARY KEY (key, part)
  ) STRICT;
  CREATE INDEX uses_by_part ON uses (part);
  CREATE INDEX uses_by_object ON uses (object);

  CREATE TABLE absent (sandbox TEXT PRIMARY KEY, last_used_at INTEGER NOT NULL) STRICT;
  PRAGMA user_version = 1;
)"};

}  // namespace

Ledger::Ledger(const fs::path& records_folder) : database_(records_folder / file_name) {
  sandbox::migrate(database_, records_folder / file_name, ledger_migrations);
  database_.execute("SELECT value FROM tenure", {},
                    [&](const Row& row) { tenure_ = parse_json(row.text(0)); });
}

void Ledger::set_tenure(Tenure tenure) {
  database_.execute("UPDATE tenure SET value = ?", {dump_json(tenure)});
  tenure_ = std::move(tenure);
}

Entry Ledger::find(const std::string& key) {
  Entry entry;
  database_.execute("SELECT entry FROM entries WHERE key = ?", {key},
                    [&](const Row& row) { entry = parse_json(row.text(0)); });
  return entry;
}

void Ledger::put(const std::string& key, const Entry& entry) {
  const std::string text = dump_json(entry);
  if (database_.integer("SELECT entry = ? FROM entries WHERE key = ?", {text, key}) != 0) return;
  database_.transaction([&] {
    database_.execute("REPLACE INTO entries VALUES (?, ?, ?)", {key, tenure_.sequence + 1, text});
    database_.execute("DELETE FROM uses WHERE key = ? RETURNING object", {key},
                      [&](const Row& row) { discarded_.emplace(row.text(0)); });
    for (const auto& [name, part] : entry.parts) {
      database_.execute("INSERT INTO uses VALUES (?, ?, ?)", {key, name, part.object});
    }
  });
}

std::int64_t Ledger::page_of(const std::string& key) {
  return database_.integer("SELECT page FROM entries WHERE key = ?", {key});
}

std::int64_t Ledger::count_changes(std::int64_t sequence) {
  return database_.integer("SELECT count(*) FROM entries WHERE page > ?", {sequence});
}

void Ledger::each_change(std::int64_t sequence,
                         const std::function<void(std::string_view, std::string_view)>& visit) {
  database_.execute("SELECT key, entry FROM entries WHERE page > ?", {sequence},
                    [&](const Row& row) { visit(row.text(0), row.text(1)); });
}

std::optional<Part> Ledger::find_shared(const std::string& name) {
  std::optional<Part> part;
  database_.execute("SELECT key FROM uses WHERE part = ? LIMIT 1", {name},
                    [&](const Row& row) { part = find(std::string(row.text(0))).parts.at(name); });
  return part;
}

std::vector<std::pair<std::string, std::string>> Ledger::uses() {
  std::vector<std::pair<std::string, std::string>> found;
  database_.execute("SELECT object, key FROM uses", {},
                    [&](const Row& row) { found.emplace_back(row.text(0), row.text(1)); });
  return found;
}

std::vector<std::string> Ledger::garbage() {
  std::erase_if(discarded_, [&](const std::string& object) {
    return database_.integer("SELECT 1 FROM uses WHERE object = ? LIMIT 1", {object}) != 0;
  });
  return {discarded_.begin(), discarded_.end()};
}

void Ledger::forget_garbage(const std::vector<std::string>& objects) {
  for (const std::string& object : objects) discarded_.erase(object);
}

bool Ledger::is_absent(const std::string& id) {
  return database_.integer("SELECT 1 FROM absent WHERE sandbox = ?", {id}) != 0;
}

std::vector<std::string> Ledger::absent() {
  std::vector<std::string> ids;
  database_.execute("SELECT sandbox FROM absent ORDER BY last_used_at DESC", {},
                    [&](const Row& row) { ids.emplace_back(row.text(0)); });
  return ids;
}

std::uint64_t Ledger::count_absent() {
  return database_.integer("SELECT count(*) FROM absent");
}

void Ledger::mark_absent(const std::string& id, std::int64_t last_used_at_ms) {
  database_.execute("REPLACE INTO absent VALUES (?, ?)", {id, last_used_at_ms});
}

void Ledger::mark_present(const std::string& id) {
  database_.execute("DELETE FROM absent WHERE sandbox = ?", {id});
}

Task<> Ledger::flush() {
  co_await off_loop([&] { database_.flush(); });
}

}  // namespace sandkeep::backup
