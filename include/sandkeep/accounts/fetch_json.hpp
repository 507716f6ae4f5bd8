#pragma once

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/config/secure_url.hpp"

namespace sandkeep::accounts {

/// Gets a JSON object of at most 1 MiB, by way of the host's proxy if it has one. The certificate
/// must be for that host, from an authority of the system's or in `ca_file`. Follows no redirect.
/// Throws `unavailable` if the server cannot be reached, and `not_found` if it gives anything else.
Task<Json> fetch_json(config::SecureUrl url, fs::path ca_file, Deadline deadline);

}  // namespace sandkeep::accounts
