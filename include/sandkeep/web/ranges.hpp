#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sandkeep::web {

/// From `begin` up to but not including `end`.
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Reads a Range header. Nothing for several ranges or a broken one, both of which a server may
/// ignore. An empty range cannot be satisfied.
std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t size);

}  // namespace sandkeep::web
