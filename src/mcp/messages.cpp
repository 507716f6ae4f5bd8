#include "sandkeep/mcp/messages.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace sandkeep::mcp {
namespace {

constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";
constexpr const char* capabilities_key = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* log_level_key = "io.modelcontextprotocol/logLevel";

bool is_log_level(const Json& level) {
  constexpr std::array levels{"debug", "info",     "notice", "warning",
                              "error", "critical", "alert",  "emergency"};
  return std::ranges::any_of(levels, [&](const char* known) { return level == known; });
}

Refusal bad_meta(const char* key, std::string_view expected) {
  return {Fault::invalid_params, fmt::format(R"(_meta["{}"] must be {})", key, expected)};
}

}  // namespace

bool is_identifier(const Json& value) {
  return value.is_string() || value.is_number_integer();
}

Json error_message(const Json& id, const Refusal& refusal) {
  Json message = {{"jsonrpc", "2.0"},
                  {"error", {{"code", refusal.fault}, {"message", refusal.message}}}};
  if (!refusal.data.is_null()) message["error"]["data"] = refusal.data;
  if (is_identifier(id)) message["id"] = id;
  return message;
}

bool is_stateless(const Json& meta) {
  return meta.contains(version_key);
}

std::optional<Refusal> check_stateless(const Json& meta) {
  const Json version = meta.is_object() ? meta.value(version_key, Json()) : Json();
  if (!version.is_string()) return bad_meta(version_key, "a string");
  if (!meta.value(capabilities_key, Json()).is_object()) {
    return bad_meta(capabilities_key, "an object");
  }
  if (meta.contains(log_level_key) && !is_log_level(meta[log_level_key])) {
    return bad_meta(log_level_key, "a log level");
  }
  if (version.get<std::string>() != stateless_revision) {
    return Refusal{Fault::unsupported_revision,
                   "Unsupported protocol version",
                   {{"supported", Json::array({stateless_revision})}, {"requested", version}}};
  }
  return std::nullopt;
}

Json call_result(ToolResult result) {
  Json content = Json::array({{{"type", "text"}, {"text", std::move(result.text)}}});
  for (Image& image : result.images) {
    content.push_back(
        {{"type", "image"}, {"mimeType", image.mime_type}, {"data", std::move(image.base64)}});
  }
  Json body = {{"content", std::move(content)}, {"isError", result.is_error}};
  if (!result.meta.empty()) body["_meta"] = std::move(result.meta);
  return body;
}

}  // namespace sandkeep::mcp
