#include "sandkeep/accounts/tokens.hpp"

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

using sandbox::Row;
using Blob = sandbox::Database::Blob;

constexpr std::string_view token_prefix = "skt-";
constexpr std::size_t token_id_length = 8;
constexpr std::size_t max_label_bytes = 200;

}  // namespace

bool Tokens::resembles(std::string_view text) {
  return text.starts_with(token_prefix);
}

std::string Tokens::id_of(std::string_view token) {
  return std::string(token.substr(0, token_prefix.size() + token_id_length));
}

std::string Tokens::create(const std::string& account, const TokenWishes& wishes) {
  if (wishes.label.size() > max_label_bytes ||
      std::ranges::any_of(wishes.label, [](unsigned char c) { return c < ' '; })) {
    fail(ErrorCode::invalid, "a label is one line of at most {} bytes", max_label_bytes);
  }
  std::string token =
      fmt::format("{}{}-{}", token_prefix, random_token(token_id_length), random_token(32));
  const Timestamp now = timestamp_now();
  store_.execute(
      "INSERT INTO tokens (id, digest, account, label, created_at, expires_at) "
      "VALUES (?, ?, ?, ?, ?, ?)",
      {id_of(token), Blob{sha256(token)}, account, wishes.label, in_ms(now),
       wishes.lifetime == Duration::zero() ? 0 : in_ms(now + wishes.lifetime)});
  return token;
}

std::optional<Identity> Tokens::redeem(std::string_view token) {
  constexpr std::int64_t minute_ms = 60'000;
  std::optional<Identity> holder;
  std::int64_t used_at = 0;
  const std::int64_t now = in_ms(timestamp_now());
  store_.execute(
      "SELECT account, id, used_at FROM tokens "
      "WHERE digest = ? AND revoked_at = 0 AND expires_at NOT BETWEEN 1 AND ?",
      {Blob{sha256(token)}, now}, [&](const Row& row) {
        holder = {std::string(row.text(0)), std::string(row.text(1))};
        used_at = row.integer(2);
      });
  if (holder && now > used_at + minute_ms) {
    store_.execute("UPDATE tokens SET used_at = ? WHERE id = ?", {now, holder->via});
  }
  return holder;
}

bool Tokens::in_force(const std::string& id) {
  return store_.integer(
             "SELECT 1 FROM tokens WHERE id = ? AND revoked_at = 0 AND expires_at NOT BETWEEN 1 "
             "AND ?",
             {id, in_ms(timestamp_now())}) != 0;
}

bool Tokens::any_made(const std::string& account) {
  return store_.integer("SELECT count(*) FROM tokens WHERE account = ?", {account}) > 0;
}

Json Tokens::list() {
  Json tokens = Json::array();
  store_.execute(
      "SELECT id, account, label, created_at, used_at, expires_at FROM tokens ORDER BY created_at",
      {}, [&](const Row& row) {
        if (!in_force(std::string(row.text(0)))) return;
        tokens.push_back({{"id", row.text(0)},
                          {"account", row.text(1)},
                          {"label", row.text(2)},
                          {"created_at", time_or_null(row.integer(3))},
                          {"last_used_at", time_or_null(row.integer(4))},
                          {"expires_at", time_or_null(row.integer(5))}});
      });
  return tokens;
}

std::string Tokens::revoke(const std::string& id) {
  std::string account;
  store_.execute(
      "UPDATE tokens SET revoked_at = ? WHERE id = ? AND revoked_at = 0 RETURNING account",
      {in_ms(timestamp_now()), id}, [&](const Row& row) { account = row.text(0); });
  if (account.empty()) {
    fail(ErrorCode::not_found, "no token in force has the ID {}; `sandkeep token ls` lists them",
         dump_json(id));
  }
  return account;
}

void Tokens::revoke_all(const std::string& account) {
  store_.execute("UPDATE tokens SET revoked_at = ? WHERE account = ? AND revoked_at = 0",
                 {in_ms(timestamp_now()), account});
}

}  // namespace sandkeep::accounts
