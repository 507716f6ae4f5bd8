#pragma once

// Keeps web pages of other sites from using a visitor's browser to reach this server.

#include "sandkeep/config/serving.hpp"
#include "sandkeep/web/http.hpp"

namespace sandkeep::web {

/// The answer to a request that must go no further: one for a strange Host, from a strange Origin,
/// or a browser's question whether it may send another.
std::optional<Response> screen(const Request& request, const config::Serving& serving);

/// Lets a page from one of `allowed_origins` read the response.
void share_with_origin(const Request& request, const config::Serving& serving, Response& response);

}  // namespace sandkeep::web
