#pragma once

#include <string>

#include "sandkeep/mcp/session.hpp"

namespace sandkeep::tools {

/// schemas/tools.json
std::string tool_schemas(const mcp::Catalog& catalog);
/// docs/tools.md
std::string tool_reference(const mcp::Catalog& catalog);

}  // namespace sandkeep::tools
