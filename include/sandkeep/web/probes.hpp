#pragma once

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/web/site.hpp"

namespace sandkeep::web {

/// `/healthz` and `/readyz`, which tell nothing but their status and so need no token, and
/// `/metrics`, which takes any account's and names none.
void add_probes(Site& site, accounts::Directory& directory);

}  // namespace sandkeep::web
