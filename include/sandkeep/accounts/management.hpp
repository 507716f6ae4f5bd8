#pragma once

// What the operator does to accounts. None of it deletes anything: a sandbox that ends waits out
// its grace like any other, and outputs stay.

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/accounts/holdings.hpp"

namespace sandkeep::accounts {

/// What each account holds, from the answers of `survey_use`.
Json list_accounts(Directory& directory, const cluster::Answers& use);

// These are for the keeper. One that fails because another replica cannot be reached is finished by
// running it again.

/// Shuts the account out for good, voids its tokens and links, and ends its sandboxes, which it
/// does only if `confirmed`. Returns each one's Slumber by ID.
Task<Json> remove_account(Directory& directory, std::string name, bool confirmed);

/// Lets a removed account in again. Returns the IDs of the sandboxes that came back with it.
Task<std::vector<std::string>> restore_account(Directory& directory, std::string name);

/// Frees a removed account's name for someone who is to inherit nothing. Returns the name of the
/// removed account that now has what it left.
Task<std::string> renew_account(Directory& directory, std::string name);

/// Gives the name to the next OAuth user who signs in under it.
Task<> unbind_account(Directory& directory, std::string name);

}  // namespace sandkeep::accounts
