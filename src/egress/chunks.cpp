#include "sandkeep/egress/chunks.hpp"

#include <algorithm>
#include <charconv>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::size_t max_chunk_line = 8 * kib;
constexpr std::string_view line_end = "\r\n";

void require_of_chunks(bool condition) {
  if (!condition) fail(ErrorCode::failed, "A chunked body is not valid HTTP.");
}

}  // namespace

std::string ChunkFollower::feed(std::string& input) {
  std::string output;
  std::string_view rest = input;
  while (!done()) {
    const std::size_t data = std::min<std::uint64_t>(rest_of_chunk_, rest.size());
    output += rest.substr(0, data);
    rest.remove_prefix(data);
    rest_of_chunk_ -= data;

    const std::size_t length = rest.find(line_end);
    require_of_chunks(std::min(length, rest.size()) <= max_chunk_line);
    if (length == std::string::npos) break;
    output += follow(rest.substr(0, length));
    rest.remove_prefix(length + line_end.size());
  }
  input.erase(0, input.size() - rest.size());
  return output;
}

std::string ChunkFollower::follow(std::string_view line) {
  if (expected_ == Line::size) {
    const auto [end, error] = std::from_chars(line.begin(), line.end(), rest_of_chunk_, 16);
    require_of_chunks(error == std::errc{} &&
                      (end == line.end() || std::string_view("; \t").contains(*end)));
    expected_ = rest_of_chunk_ > 0 ? Line::end_of_chunk : Line::trailer;
    return fmt::format("{:x}{}", rest_of_chunk_, line_end);
  }
  if (expected_ == Line::trailer && !line.empty()) return "";
  require_of_chunks(line.empty());
  expected_ = expected_ == Line::trailer ? Line::nothing : Line::size;
  return std::string(line_end);
}

}  // namespace sandkeep::egress
