#include "sandkeep/mcp/envelope.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::mcp {
namespace {

Refusal mismatch(std::string_view header, std::string_view part) {
  return rejection(Fault::header_mismatch,
                   fmt::format("the {} header must be present, and equal {}", header, part));
}

Refusal unsupported(std::string_view revision, Json supported) {
  return rejection(Fault::unsupported_revision, "Unsupported protocol version",
                   {{"supported", std::move(supported)}, {"requested", revision}});
}

/// The parameter that Mcp-Name repeats, if any.
const char* naming_parameter(std::string_view method) {
  if (method == "tools/call" || method == "prompts/get") return "name";
  if (method == "resources/read") return "uri";
  const bool on_task =
      method == "tasks/get" || method == "tasks/update" || method == "tasks/cancel";
  return on_task ? "taskId" : nullptr;
}

/// Nothing if it is absent or malformed.
std::optional<std::string> decode_header(const std::optional<std::string>& value) try {
  constexpr std::string_view opening = "=?base64?";
  constexpr std::string_view closing = "?=";
  if (!value || !value->starts_with(opening) || !value->ends_with(closing)) return value;
  return decode_base64(
      value->substr(opening.size(), value->size() - opening.size() - closing.size()));
} catch (const Error&) {
  return std::nullopt;
}

std::optional<Refusal> check_mirror(const std::string& method, const Json& params,
                                    const Mirror& mirror) {
  if (mirror.revision != revision_in(params["_meta"])) {
    return mismatch("MCP-Protocol-Version", "the version in _meta");
  }
  if (mirror.method != method) return mismatch("Mcp-Method", "the method");
  const char* const key = naming_parameter(method);
  // A missing parameter is the method's to refuse.
  if (key == nullptr || !params.contains(key) || !params[key].is_string()) return std::nullopt;
  if (decode_header(mirror.name) != params[key].get<std::string>()) {
    return mismatch("Mcp-Name", fmt::format("params.{}", key));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> check_envelope(const std::string& method, const Json& params,
                                      const std::optional<Mirror>& mirror) {
  const Json& meta = params["_meta"];
  const std::optional<std::string> claimed = mirror ? mirror->revision : std::nullopt;
  const bool claims_stateless = claimed == stateless_revision;
  if (!is_stateless(meta) && method == "initialize") {
    if (claims_stateless) return mismatch("MCP-Protocol-Version", "a revision with a handshake");
    return std::nullopt;
  }
  if (!is_stateless(meta) && !claims_stateless && method != "server/discover") {
    if (!claimed || find_handshake_revision(*claimed)) return std::nullopt;
    return unsupported(*claimed, handshake_revisions);
  }
  std::optional<Refusal> refusal = check_stateless(meta);
  if (!refusal && mirror) refusal = check_mirror(method, params, *mirror);
  if (refusal || revision_in(meta) == stateless_revision) return refusal;
  return unsupported(revision_in(meta), Json::array({stateless_revision}));
}

}  // namespace sandkeep::mcp
