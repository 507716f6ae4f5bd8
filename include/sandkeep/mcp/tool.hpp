#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/mcp/revision.hpp"

namespace sandkeep::mcp {

enum class Type : std::uint8_t {
  string,   ///< Empty counts as absent.
  content,  ///< A string taken exactly as it is, even if empty.
  json,     ///< A string of JSON. An object given in its place is spelled out.
  integer,
  number,
  boolean,
};

enum class Need : std::uint8_t { optional, required };

/// Numbers are never negative.
struct Parameter {
  std::string name;
  Type type = Type::string;
  Need need = Need::optional;
  std::string description;
  std::vector<std::string> choices;
};

/// What a tool may do to data that is already there.
enum class Effect : std::uint8_t { none, additive, destructive };

/// A tool's one declaration: its listing, its argument checks and its reference all come from this.
struct ToolSpec {
  std::string name;
  std::string title;
  std::string description;
  std::vector<Parameter> parameters;
  Effect effect = Effect::destructive;
  bool idempotent = false;
  bool open_world = false;
};

std::string_view schema_type(Type type);

/// The tool's entry in `tools/list`.
Json list_entry(const ToolSpec& tool, Revision revision);

/// Returns the arguments with their declared types, and without those that are absent. It forgives
/// what models really send: null or "" for an absent value, and "30" for 30.
Json parse_arguments(const ToolSpec& tool, Json arguments);

struct Image {
  std::string mime_type;
  std::string base64;
};
SANDKEEP_JSON(Image, mime_type, base64)

struct ToolResult {
  std::string text;
  std::vector<Image> images;
  bool is_error = false;
  Json meta = Json::object();
};
SANDKEEP_JSON(ToolResult, text, images, is_error, meta)

}  // namespace sandkeep::mcp
