#include "sandkeep/mcp/tool.hpp"

#include <algorithm>
#include <cmath>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::mcp {
namespace {

/// Gemini CLI adds this to every tool, and may pass it on.
constexpr std::string_view client_argument = "wait_for_previous";
constexpr double largest_number = 1e12;

bool is_absent(const Parameter& parameter, const Json& value) {
  if (parameter.type == Type::content) return value.is_null();
  return value.is_null() || value == Json("") ||
         (value == "null" && parameter.need == Need::optional);
}

[[noreturn]] void refuse_value(const Parameter& parameter, std::string_view expected,
                               const Json& value) {
  fail(ErrorCode::invalid, "`{}` must be {}, not {}", parameter.name, expected,
       abbreviate(dump_json(value), 60));
}

Json convert(const Parameter& parameter, Json value) {
  if (parameter.type == Type::json) return value.is_string() ? value : Json(dump_json(value));
  if (parameter.type == Type::string || parameter.type == Type::content) {
    if (!value.is_string()) refuse_value(parameter, "a string", value);
    const auto& choices = parameter.choices;
    if (!choices.empty() && std::ranges::count(choices, value.get<std::string>()) == 0) {
      refuse_value(parameter, join(choices, " or "), value);
    }
    return value;
  }

  const bool spelled = value.is_string() && value.get_ref<std::string&>().size() < 32;
  Json plain = spelled ? Json::parse(value.get<std::string>(), nullptr, false) : value;
  if (parameter.type == Type::boolean) {
    if (!plain.is_boolean()) refuse_value(parameter, "true or false", value);
    return plain;
  }
  const double number = plain.is_number() ? plain.get<double>() : -1;
  const bool whole = parameter.type == Type::integer;
  if (number < 0 || number > largest_number || (whole && number != std::floor(number))) {
    refuse_value(parameter, whole ? "a whole number from 0 to 10^12" : "a number from 0 to 10^12",
                 value);
  }
  return whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

}  // namespace

std::string_view schema_type(Type type) {
  switch (type) {
    case Type::integer:
      return "integer";
    case Type::number:
      return "number";
    case Type::boolean:
      return "boolean";
    default:
      return "string";
  }
}

Json list_entry(const ToolSpec& tool, Revision revision) {
  // Flat, with one type a property and no defaults: the form that every app accepts.
  Json schema = {{"type", "object"}, {"properties", Json::object()}};
  for (const Parameter& parameter : tool.parameters) {
    Json& property = schema["properties"][parameter.name];
    property = {{"type", schema_type(parameter.type)}, {"description", parameter.description}};
    if (!parameter.choices.empty()) property["enum"] = parameter.choices;
    if (parameter.need == Need::required) schema["required"].push_back(parameter.name);
  }
  Json entry = {{"name", tool.name}, {"description", tool.description}, {"inputSchema", schema}};
  if (revision >= with_titles) entry["title"] = tool.title;
  if (revision >= with_annotations) {
    entry["annotations"] = {{"title", tool.title},
                            {"readOnlyHint", tool.effect == Effect::none},
                            {"destructiveHint", tool.effect == Effect::destructive},
                            {"idempotentHint", tool.idempotent},
                            {"openWorldHint", tool.open_world}};
  }
  return entry;
}

Json parse_arguments(const ToolSpec& tool, Json arguments) {
  std::vector<std::string> names;
  names.reserve(tool.parameters.size());
  for (const Parameter& parameter : tool.parameters) names.push_back(parameter.name);
  for (const auto& [name, value] : arguments.items()) {
    if (value.is_null() || name == client_argument || std::ranges::count(names, name) > 0) continue;
    fail(ErrorCode::invalid, "{} has no argument `{}`; it takes {}", tool.name, abbreviate(name),
         join(names, ", "));
  }

  Json parsed = Json::object();
  for (const Parameter& parameter : tool.parameters) {
    Json& value = arguments[parameter.name];
    if (!is_absent(parameter, value)) {
      parsed[parameter.name] = convert(parameter, std::move(value));
    } else if (parameter.need == Need::required) {
      fail(ErrorCode::invalid, "`{}` is required. {}", parameter.name, parameter.description);
    }
  }
  return parsed;
}

}  // namespace sandkeep::mcp
