#pragma once

#include "sandkeep/accounts/directory.hpp"
#include "sandkeep/mcp/catalog.hpp"

namespace sandkeep::tools {

/// The arguments of a connector's tool, from JSON text. Throws unless they are an object.
Json parse_tool_arguments(std::string_view text);

/// Names the account's `connectors` in the instructions, or with none, hides the tools for them.
void advertise_connectors(const std::vector<std::string>& connectors, mcp::Catalog& catalog);

/// Gives the daemon its connectors, and lets the scripts in its sandboxes call them.
void install_connectors(accounts::Directory& directory);

}  // namespace sandkeep::tools
