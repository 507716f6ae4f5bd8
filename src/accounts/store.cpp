#include "sandkeep/accounts/store.hpp"

#include <array>

#include "sandkeep/sandbox/migrations.hpp"

namespace sandkeep::accounts {
namespace {

/// Released entries never change. A time is in
/// milliseconds, and 0 stands for none.
constexpr std::array migrations{R"(
  CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL,
    link_key BLOB NOT NULL,
    subject TEXT NOT NULL DEFAULT '',
    removed_at INTEGER NOT NULL DEFAULT 0
  ) STRICT;

  CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    account TEXT NOT NULL,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    used_at INTEGER NOT NULL DEFAULT 0,
    revoked_at INTEGER NOT NULL DEFAULT 0
  ) STRICT;

  CREATE TABLE spent_links (terms TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) STRICT;
  PRAGMA user_version = 1;
)",
                                R"(
  ALTER TABLE accounts ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
  UPDATE accounts SET version = max(removed_at, subject != '');
  PRAGMA user_version = 2;
)"};

}  // namespace

Store::Store(const fs::path& path) : Database(path) {
  sandbox::migrate(*this, path, migrations);
}

Task<> Store::secure() {
  co_await off_loop([&] { flush(); });
}

}  // namespace sandkeep::accounts
