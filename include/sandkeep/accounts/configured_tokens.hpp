#pragma once

// Bearer tokens that the configuration names. They are in no record, so every server that reads
// the same files accepts them, from its first start on.

#include <optional>
#include <string_view>

#include "sandkeep/accounts/identity.hpp"
#include "sandkeep/config/accounts.hpp"

namespace sandkeep::accounts {

/// Throws, naming the account, if a token cannot be read, is weak, or is also another account's.
void verify_configured_tokens(const config::Accounts& accounts);

/// Nothing unless `token` is that of exactly one account.
std::optional<Identity> redeem_configured_token(const config::Accounts& accounts,
                                                std::string_view token);

bool came_by_configured_token(const Identity& who);
/// Whether the token that `who` came in by has been changed or removed since.
bool holds_withdrawn_token(const config::Accounts& accounts, const Identity& who);

}  // namespace sandkeep::accounts
