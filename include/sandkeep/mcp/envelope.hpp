#pragma once

// Which era a request is in, and whether what surrounds its parameters is in order.

#include <optional>
#include <string>

#include "sandkeep/mcp/messages.hpp"

namespace sandkeep::mcp {

/// The HTTP headers that repeat parts of a message for proxies to route by.
struct Mirror {
  /// MCP-Protocol-Version
  std::optional<std::string> revision;
  /// Mcp-Method
  std::optional<std::string> method;
  /// Mcp-Name
  std::optional<std::string> name;
};

/// `params` is an object with a `_meta`, which may be null. Only HTTP has a `mirror`.
std::optional<Refusal> check_envelope(const std::string& method, const Json& params,
                                      const std::optional<Mirror>& mirror);

}  // namespace sandkeep::mcp
