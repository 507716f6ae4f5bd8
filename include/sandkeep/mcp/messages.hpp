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
  internal = -32603,
  unknown_resource = -32002,  ///< Only in the handshake revisions.
  header_mismatch = -32020,
  missing_capability = -32021,
  unsupported_revision = -32022,
};

/// What a message to the client is, as far as a transport may need to tell.
enum class Kind : std::uint8_t {
  notification,
  reply,           ///< A result, or an error in what the request asked for.
  rejection,       ///< An error in the form of the request.
  unknown_method,  ///< Only in the stateless revision; in the others that is a reply.
};

struct Outgoing {
  /// On one line.
  std::string text;
  Kind kind = Kind::reply;
};

/// Why a request gets a JSON-RPC error in place of a result.
struct Refusal {
  Fault fault;
  std::string message;
  Json data;
  Kind kind = Kind::reply;
};

Refusal rejection(Fault fault, std::string message, Json data = {});

/// Like `parse_json`, but also refuses so many values that they would take far more memory than
/// their text.
Json parse_message(std::string_view text);

/// A request's id or a progress token.
bool is_identifier(const Json& value);

/// Leaves out `id` unless it is one: null fits no revision's schema.
Outgoing error_message(const Json& id, const Refusal& refusal);
/// `result` is JSON text.
Outgoing result_message(const Json& id, std::string_view result);

/// Whether `meta`, a request's `_meta`, puts it in the stateless era.
bool is_stateless(const Json& meta);
/// Checks the fields that the `_meta` of every stateless request has.
std::optional<Refusal> check_stateless(const Json& meta);
// These take a `_meta` that has passed that check.
std::string_view revision_in(const Json& meta);
bool declares_extension(const Json& meta, const char* extension);

Json call_result(ToolResult result);

}  // namespace sandkeep::mcp
