#pragma once

#include "sandkeep/web/http.hpp"

namespace sandkeep::web::explorer {

/// Needs no account: the page is the same for all, and holds no data.
Task<Response> serve_page(Request& request);

}  // namespace sandkeep::web::explorer
