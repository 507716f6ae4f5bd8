#pragma once

#include "sandkeep/sandbox/sandbox.hpp"
#include "sandkeep/web/http.hpp"

namespace sandkeep::web {

/// Streams a request's body to `path` in the sandbox, whole or not at all. Returns its size.
Task<std::uint64_t> receive_upload(Client& client, std::shared_ptr<sandbox::Sandbox> sandbox,
                                   fs::path path);

/// A page that sends the file which its user chooses to the page's own address.
Response upload_page();

}  // namespace sandkeep::web
