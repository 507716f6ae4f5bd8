#pragma once

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/web/router.hpp"

namespace sandkeep::web {

/// The web page at `/`, with its files under `/page/` and its API under `/api/`.
void add_explorer(Router& router, accounts::Directory& directory);

}  // namespace sandkeep::web
