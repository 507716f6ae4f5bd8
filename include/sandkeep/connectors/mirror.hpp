#pragma once

#include <string>

#include "sandkeep/base/json.hpp"
#include "sandkeep/egress/web_call.hpp"

namespace sandkeep::connectors {

/// The headers in which a stateless call repeats its tool's name, and the arguments that the schema
/// marks with `x-mcp-header`.
egress::Headers mirrored_headers(const std::string& tool, const Json& schema,
                                 const Json& arguments);

}  // namespace sandkeep::connectors
