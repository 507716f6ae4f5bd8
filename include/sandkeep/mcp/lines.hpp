#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::mcp {

inline constexpr std::size_t max_message_bytes = 32 * mib;

struct Line {
  /// For an oversized line, only its outermost level.
  std::string text;
  bool oversized = false;
};

/// Cuts a byte stream into messages, holding no more than `limit` of any.
class LineSplitter {
 public:
  explicit LineSplitter(std::function<void(Line)> deliver, std::size_t limit = max_message_bytes);

  void feed(std::string_view bytes);

 private:
  std::function<void(Line)> deliver_;
  std::size_t limit_;
  Line line_;
  JsonOutline outline_;
};

}  // namespace sandkeep::mcp
