#pragma once

#include <functional>

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/web/router.hpp"

namespace sandkeep::web {

/// Empty if the request has no credentials of this scheme.
std::string_view bearer_token(const Request& request);

using AccountHandler = std::function<Task<Response>(Request&, accounts::Identity)>;

/// Lets only requests with a good bearer token through to `handler`, and counts them against their
/// account. The rest get the status and the challenge of RFC 6750.
Handler with_bearer(accounts::Directory& directory, AccountHandler handler);

/// Tells anyone which OAuth issuer to get a token from.
void add_oauth_metadata(Router& router, accounts::Directory& directory);

}  // namespace sandkeep::web
