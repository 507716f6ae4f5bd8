#include "sandkeep/memory/tables.hpp"

#include <array>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/migrations.hpp"

namespace sandkeep::memory {
namespace {

using sandbox::Row;

/// Released entries never change. `counts` spares each new note a count of all the others.
constexpr std::array migrations{R"(
  CREATE TABLE notes (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    scope INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    author TEXT NOT NULL,
    sandbox TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    digest BLOB NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (author, scope, digest)
  ) STRICT;
  CREATE INDEX notes_by_age ON notes (created_at);
  CREATE INDEX notes_by_expiry ON notes (expires_at);
  CREATE INDEX preferences ON notes (author, created_at) WHERE kind = 1;

  CREATE VIRTUAL TABLE words USING fts5 (
    text, content = notes, content_rowid = number,
    tokenize = 'porter unicode61 remove_diacritics 2'
  );
  CREATE TABLE counts (
    author TEXT NOT NULL,
    scope INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (author, scope)
  ) STRICT;

  CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
    INSERT INTO words (rowid, text) VALUES (new.number, new.text);
    INSERT INTO counts VALUES (new.author, new.scope, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN
    INSERT INTO words (words, rowid, text) VALUES ('delete', old.number, old.text);
    UPDATE counts SET count = count - 1 WHERE author = old.author AND scope = old.scope;
  END;
  PRAGMA user_version = 1;
)"};

/// The one statement of who sees what. Every query on a View starts its parameters with these.
std::string seen_through_view(std::string_view start, std::string_view end) {
  return fmt::format(
      "{} (scope = 0 AND author = ?1 AND created_at > ?2 OR scope = 1 AND created_at > ?3) {}",
      start, end);
}

std::string match_query(std::string_view score, std::string_view order) {
  return seen_through_view(
      fmt::format("SELECT number, {} AS score FROM words CROSS JOIN notes ON number = words.rowid "
                  "WHERE words MATCH ?4 AND (kind = 0 OR NOT ?5) AND",
                  score),
      fmt::format("ORDER BY {} LIMIT ?6", order));
}

std::int64_t stored(Timestamp time) {
  return time.time_since_epoch().count();
}

Note note_in(const Row& row) {
  return {.id = std::string(row.text(1)),
          .scope = static_cast<Scope>(row.integer(2)),
          .kind = static_cast<Kind>(row.integer(3)),
          .author = std::string(row.text(4)),
          .sandbox_id = std::string(row.text(5)),
          .created_at = Timestamp(Duration(row.integer(6))),
          .expires_at = Timestamp(Duration(row.integer(7))),
          .text = std::string(row.text(9))};
}

}  // namespace

Tables::Tables(const fs::path& path) : database_(path) {
  database_.execute_script("PRAGMA synchronous = FULL");
  sandbox::migrate(database_, path, migrations);
}

std::string Tables::add(const Note& note, std::uint64_t limit) {
  const auto scope = static_cast<std::int64_t>(note.scope);
  const std::string digest = sha256(note.text);
  std::string id = "m-" + random_token(12);
  std::string source = note.sandbox_id;
  database_.transaction([&] {
    const Notes earlier =
        notes("DELETE FROM notes WHERE author = ? AND scope = ? AND digest = ? RETURNING *",
              {note.author, scope, Database::Blob{digest}});
    const std::int64_t count = database_.integer(
        "SELECT count FROM counts WHERE author = ? AND scope = ?", {note.author, scope});
    if (!earlier.empty()) {
      id = earlier.front().id;
      if (source.empty()) source = earlier.front().sandbox_id;
    } else if (std::cmp_greater_equal(count, limit)) {
      fail(ErrorCode::unavailable,
           "Nothing was stored: this account is at its limit of {} in memory.{}. The user can "
           "delete some with `sandkeep memory rm`, or in the explorer.",
           count_of(limit, "note"), Json(note.scope).get<std::string>());
    }
    database_.execute(
        "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {id, scope, static_cast<std::int64_t>(note.kind), note.author, source,
         stored(note.created_at), stored(note.expires_at), Database::Blob{digest}, note.text});
  });
  return id;
}

void Tables::remove(const std::string& id) {
  database_.execute("DELETE FROM notes WHERE id = ?", {id});
}

void Tables::remove_expired(Timestamp now) {
  database_.execute("DELETE FROM notes WHERE expires_at <= ?", {stored(now)});
}

void Tables::transfer(const std::string& from, const std::string& to) {
  database_.transaction([&] {
    database_.execute("UPDATE notes SET author = ? WHERE author = ?", {to, from});
    database_.execute("UPDATE counts SET author = ? WHERE author = ?", {to, from});
  });
}

std::optional<Note> Tables::find(const std::string& id) {
  Notes found = notes("SELECT * FROM notes WHERE id = ?", {id});
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

Note Tables::at(std::int64_t number) {
  return notes("SELECT * FROM notes WHERE number = ?", {number}).at(0);
}

Notes Tables::newest(const View& view, std::int64_t limit) {
  static const std::string query =
      seen_through_view("SELECT * FROM notes INDEXED BY notes_by_age WHERE",
                        "ORDER BY created_at DESC, number DESC LIMIT ?4");
  return notes(query.c_str(),
               {view.account, stored(view.personal_after), stored(view.organization_after), limit});
}

Notes Tables::preferences(const View& view, std::int64_t limit) {
  return notes(
      "SELECT * FROM notes WHERE kind = 1 AND author = ? AND created_at > ? "
      "ORDER BY created_at DESC, number DESC LIMIT ?",
      {view.account, stored(view.personal_after), limit});
}

std::vector<Hit> Tables::best_matches(const View& view, const std::string& expression,
                                      std::int64_t limit) {
  static const std::string query =
      match_query("CAST(-1e9 * bm25(words) AS INTEGER)", "score DESC, number DESC");
  return hits(query.c_str(), view, expression, limit);
}

std::vector<Hit> Tables::latest_matches(const View& view, const std::string& expression,
                                        std::int64_t limit) {
  static const std::string query = match_query("0", "words.rowid DESC");
  return hits(query.c_str(), view, expression, limit);
}

bool Tables::matches(std::int64_t number, const std::string& expression) {
  return database_.integer("SELECT 1 FROM words WHERE words MATCH ? AND rowid = ?",
                           {expression, number}) != 0;
}

Notes Tables::notes(const char* query, std::initializer_list<Database::Value> values) {
  Notes found;
  database_.execute(query, values, [&](const Row& row) { found.push_back(note_in(row)); });
  return found;
}

std::vector<Hit> Tables::hits(const char* query, const View& view, const std::string& expression,
                              std::int64_t limit) {
  std::vector<Hit> found;
  database_.execute(query,
                    {view.account, stored(view.personal_after), stored(view.organization_after),
                     expression, std::int64_t{view.findings_only}, limit},
                    [&](const Row& row) { found.push_back({row.integer(0), row.integer(1)}); });
  return found;
}

}  // namespace sandkeep::memory
