#pragma once

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/sandbox/file_source.hpp"
#include "sandkeep/web/router.hpp"

namespace sandkeep::web {

/// Serves the links that `share_file` gives.
void add_links(Router& router, accounts::Directory& directory);

/// Sends a sandbox's file so that a browser saves it, and runs nothing in it. The download stops
/// when `reader` may no longer come in.
Response respond_attachment(accounts::Directory& directory, accounts::Identity reader,
                            std::shared_ptr<sandbox::FileSource> file);

}  // namespace sandkeep::web
