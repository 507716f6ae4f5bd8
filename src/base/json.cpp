#include "sandkeep/base/json.hpp"

#include <algorithm>

namespace sandkeep {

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
