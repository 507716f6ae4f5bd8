#include "sandkeep/accounts/configured_tokens.hpp"

#include <algorithm>
#include <map>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::accounts {
namespace {

constexpr std::string_view configured_id_prefix = "config-";
constexpr std::size_t min_configured_length = 32;

std::string configured_id(std::string_view token) {
  return std::string(configured_id_prefix) + to_hex(sha256(token).substr(0, 4));
}

std::string read_token(const std::string& account, const config::SecretSource& source) try {
  require_account_name(account);
  std::string token = source.read();
  if (token.size() < min_configured_length ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    fail(ErrorCode::invalid, "it must be at least {} ASCII characters, with no space",
         min_configured_length);
  }
  return token;
} catch (const Error& error) {
  fail(ErrorCode::invalid, "the token of the account {} is unusable: {}", account, error.what());
}

/// One account's broken file must not shut the others out, nor be described to a stranger.
std::optional<std::string> usable_token(const std::string& account,
                                        const config::SecretSource& source) try {
  return read_token(account, source);
} catch (const Error& error) {
  sandbox::log_warning(error.what());
  return std::nullopt;
}

}  // namespace

void verify_configured_tokens(const config::Accounts& accounts) {
  std::map<std::string, std::string> holders;
  for (const auto& [account, source] : accounts.tokens) {
    const auto [holder, is_new] = holders.emplace(read_token(account, source), account);
    if (is_new) continue;
    fail(ErrorCode::invalid, "the accounts {} and {} have the same token", holder->second, account);
  }
}

std::optional<Identity> redeem_configured_token(const config::Accounts& accounts,
                                                std::string_view token) {
  std::optional<Identity> holder;
  for (const auto& [account, source] : accounts.tokens) {
    const std::optional<std::string> own = usable_token(account, source);
    if (!own || !equal_in_constant_time(*own, token)) continue;
    if (holder) return std::nullopt;
    holder = {account, configured_id(token)};
  }
  return holder;
}

bool came_by_configured_token(const Identity& who) {
  return who.via.starts_with(configured_id_prefix);
}

bool holds_withdrawn_token(const config::Accounts& accounts, const Identity& who) {
  const auto source = accounts.tokens.find(who.account);
  if (source == accounts.tokens.end()) return true;
  const std::optional<std::string> token = usable_token(who.account, source->second);
  return !token || configured_id(*token) != who.via;
}

}  // namespace sandkeep::accounts
