#include "sandkeep/web/ranges.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace sandkeep::web {
namespace {

std::optional<std::uint64_t> parse_position(std::string_view text) {
  std::uint64_t position = std::numeric_limits<std::uint64_t>::max();
  const char* const end = std::from_chars(text.begin(), text.end(), position).ptr;
  return !text.empty() && end == text.end() ? std::optional(position) : std::nullopt;
}

}  // namespace

std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  const std::size_t dash = text.find('-');
  if (!text.starts_with(unit) || dash == std::string_view::npos) return std::nullopt;
  const auto first = parse_position(text.substr(unit.size(), dash - unit.size()));
  const auto last = parse_position(text.substr(dash + 1));
  if (dash == unit.size() && last) return ByteRange{size - std::min(*last, size), size};
  if (!first || (last ? *last < *first : dash + 1 < text.size())) return std::nullopt;
  return ByteRange{std::min(*first, size), last && *last < size ? *last + 1 : size};
}

}  // namespace sandkeep::web
