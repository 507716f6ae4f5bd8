#pragma once

// The shapes of JSON-RPC and MCP messages.

#include <optional>
#include <string>

#include "sandkeep/mcp/tool.hpp"

namespace sandkeep::mcp {

enum class Fault : std::int16_t {
  unparsable = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  unsupported_revision = -32022,
};

/// Why a request gets a JSON-RPC error in place of a result.
struct Refusal {
  Fault fault;
  std::string message;
  Json data;
};

/// A request's id or a progress token.
bool is_identifier(const Json& value);

/// Leaves out `id` unless it is one: null fits no revision's schema.
Json error_message(const Json& id, const Refusal& refusal);

/// Whether `meta`, a request's `_meta`, puts it in the stateless era.
bool is_stateless(const Json& meta);
std::optional<Refusal> check_stateless(const Json& meta);

Json call_result(ToolResult result);

}  // namespace sandkeep::mcp
