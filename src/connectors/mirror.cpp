#include "sandkeep/connectors/mirror.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/answer.hpp"

namespace sandkeep::connectors {
namespace {

std::string header_value(const std::string& text) {
  const bool printable = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  if (printable && trim(text) == text && !text.starts_with("=?base64?")) return text;
  return fmt::format("=?base64?{}?=", encode_base64(text));
}

bool is_header_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").contains(static_cast<char>(letter));
  });
}

void mirror_value(const Json& schema, const Json& value, egress::Headers& headers) {
  if (value.is_object()) {
    for (const auto& [key, member] : value.items()) {
      mirror_value(member_at(member_at(schema, "properties"), key.c_str()), member, headers);
    }
    return;
  }
  const std::string name = text_at(schema, "x-mcp-header");
  if (!is_header_token(name) || value.is_null() || value.is_array()) return;
  headers["Mcp-Param-" + name] =
      header_value(value.is_string() ? value.get<std::string>() : dump_json(value));
}

}  // namespace

egress::Headers mirrored_headers(const std::string& tool, const Json& schema,
                                 const Json& arguments) {
  egress::Headers headers{{"Mcp-Name", header_value(tool)}};
  mirror_value(schema, arguments, headers);
  return headers;
}

}  // namespace sandkeep::connectors
