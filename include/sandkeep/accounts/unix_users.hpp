#pragma once

// A Unix user is the account of the same name. Each look-up may go to a server on the network.

#include <sys/types.h>

#include <string>

#include "sandkeep/base/async.hpp"

namespace sandkeep::accounts {

/// Throws `denied` for a user with no name, or with one that cannot be an account's.
Task<std::string> account_of_unix_user(uid_t user);
/// Throws `not_found` if no user has that name.
Task<uid_t> unix_user_of(std::string account);

}  // namespace sandkeep::accounts
