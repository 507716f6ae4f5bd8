#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace sandkeep {

using Json = nlohmann::json;

/// Copying and printing JSON recurse, so nothing deeper is ever parsed.
inline constexpr std::size_t max_json_depth = 64;

/// Throws an Error for broken or too deeply nested text, or past `max_values`: each value takes
/// many times the memory of its text.
Json parse_json(std::string_view text, std::size_t max_values = SIZE_MAX);

/// Invalid UTF-8 becomes U+FFFD. A negative `indent` gives one line.
std::string dump_json(const Json& value, int indent = -1);

/// Follows JSON text piece by piece in constant memory. It learns how deep the text nests, and
/// keeps the outermost level, so that even a refused request can be answered under its own id.
class JsonOutline {
 public:
  void feed(std::string_view text);

  [[nodiscard]] std::size_t deepest() const { return deepest_; }
  /// The text with nested values emptied, such as `{"params":{},"id":3}`.
  [[nodiscard]] const std::string& outermost() const { return outermost_; }

 private:
  std::string outermost_;
  std::size_t depth_ = 0;
  std::size_t deepest_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace sandkeep

/// Maps a struct's members to JSON keys. A missing key keeps the member's default, which is how
/// records and messages from earlier versions stay readable.
#define SANDKEEP_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT
