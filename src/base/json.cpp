#include "sandkeep/base/json.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {

Json parse_json(std::string_view text) {
  JsonOutline outline;
  outline.feed(text);
  if (outline.deepest() > max_json_depth) {
    fail(ErrorCode::invalid, "the JSON nests deeper than the limit of {} levels", max_json_depth);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail(ErrorCode::invalid, "invalid JSON: {}",
         abbreviate(reason.substr(reason.find(' ') + 1), 200));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void JsonOutline::feed(std::string_view text) {
  constexpr std::size_t max_kept = 4096;
  for (const char character : text) {
    const std::size_t depth_before = depth_;
    if (escaped_) {
      escaped_ = false;
    } else if (character == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = character == '\\';
    } else if (character == '{' || character == '[') {
      deepest_ = std::max(deepest_, ++depth_);
    } else if ((character == '}' || character == ']') && depth_ > 0) {
      --depth_;
    }
    if (std::min(depth_before, depth_) <= 1 && outermost_.size() < max_kept) {
      outermost_ += character;
    }
  }
}

}  // namespace sandkeep
