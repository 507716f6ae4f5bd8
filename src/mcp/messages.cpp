#include "sandkeep/mcp/messages.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"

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
  return rejection(Fault::invalid_params, fmt::format(R"(_meta["{}"] must be {})", key, expected));
}

}  // namespace

Refusal rejection(Fault fault, std::string message, Json data) {
  return {fault, std::move(message), std::move(data), Kind::rejection};
}

Json parse_message(std::string_view text) {
  constexpr std::size_t max_values = 100'000;
  return parse_json(text, max_values);
}

bool is_identifier(const Json& value) {
  return value.is_string() || value.is_number_integer();
}

Outgoing error_message(const Json& id, const Refusal& refusal) {
  Json message = {{"jsonrpc", "2.0"},
                  {"error", {{"code", refusal.fault}, {"message", refusal.message}}}};
  if (!refusal.data.is_null()) message["error"]["data"] = refusal.data;
  if (is_identifier(id)) message["id"] = id;
  return {dump_json(message), refusal.kind};
}

Outgoing result_message(const Json& id, std::string_view result) {
  return {fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", dump_json(id), result)};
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
  return std::nullopt;
}

std::string_view revision_in(const Json& meta) {
  return meta.at(version_key).get_ref<const std::string&>();
}

bool declares_extension(const Json& meta, const char* extension) {
  const Json& capabilities = meta.at(capabilities_key);
  return capabilities.contains("extensions") && capabilities["extensions"].contains(extension);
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
