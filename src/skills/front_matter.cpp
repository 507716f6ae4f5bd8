#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/skills/skill.hpp"
#include "sandkeep/skills/yaml.hpp"

namespace sandkeep::skills {
namespace {

constexpr std::size_t max_front_matter_bytes = 16 * kib;

/// With its opening line, so that YAML's line numbers are the file's.
std::string_view front_matter_of(std::string_view text) {
  if (!text.starts_with("---\n")) fail(ErrorCode::invalid, "the first line must be ---");
  const std::string_view head = text.substr(0, max_front_matter_bytes);
  for (const std::string_view line : split(head.substr(3), '\n')) {
    if (line.starts_with("---") && trim(line) == "---") return {head.begin(), line.begin()};
  }
  fail(ErrorCode::invalid, "no line of --- ends the front matter within {}",
       format_size(max_front_matter_bytes));
}

std::string text_field(const Json& fields, const char* key, std::size_t max_characters) {
  if (!fields.contains(key)) fail(ErrorCode::invalid, "the front matter has no `{}`", key);
  std::string text = fields[key].is_string() ? fields[key].get<std::string>() : "";
  if (trim(text).empty() || count_characters(text) > max_characters) {
    fail(ErrorCode::invalid, "`{}` must be text of 1 to {} characters", key, max_characters);
  }
  return text;
}

/// The official client refuses the whole list for one skill whose metadata is anything else.
bool is_map_of_text(const Json& value) {
  return value.is_object() &&
         std::ranges::all_of(value, [](const Json& each) { return each.is_string(); });
}

bool is_skill_name(std::string_view name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos &&
         !name.starts_with('-') && !name.ends_with('-') && !name.contains("--");
}

}  // namespace

Json read_front_matter(std::string_view text, std::string_view folder) try {
  if (const std::size_t valid = valid_utf8_length(text); valid < text.size()) {
    fail(ErrorCode::invalid, "line {} is not UTF-8; save the file as UTF-8", line_at(text, valid));
  }
  Json fields = parse_yaml(front_matter_of(text));
  const std::string name = text_field(fields, "name", 64);
  if (!is_skill_name(name)) {
    fail(ErrorCode::invalid, "`name` may have only a-z, 0-9 and single hyphens between them");
  }
  if (name != folder) fail(ErrorCode::invalid, "`name` is {}, but must be the folder's name", name);
  text_field(fields, "description", 1024);
  if (fields.contains("compatibility")) text_field(fields, "compatibility", 500);
  if (fields.contains("metadata") && !is_map_of_text(fields["metadata"])) {
    fail(ErrorCode::invalid, "`metadata` must map names to text; put numbers in quotes");
  }
  return fields;
} catch (const Error& error) {
  fail(error.code(), "{}: {}", main_file, error.what());
}

}  // namespace sandkeep::skills
