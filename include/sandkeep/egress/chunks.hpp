#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace sandkeep::egress {

/// Follows a chunked body, with no I/O, and spells its framing anew without extensions or trailers.
/// Unlike a general parser it need not see the data, which can therefore be spliced past it.
class ChunkFollower {
 public:
  /// Removes from `input` all that it can use, and returns what to forward. Throws Error.
  std::string feed(std::string& input);

  /// How many bytes of the current chunk are still to come. The caller must forward them itself.
  std::uint64_t take_rest_of_chunk() { return std::exchange(rest_of_chunk_, 0); }

  [[nodiscard]] bool done() const { return expected_ == Line::nothing; }

 private:
  enum class Line : std::uint8_t { size, end_of_chunk, trailer, nothing };

  std::string follow(std::string_view line);

  Line expected_ = Line::size;
  std::uint64_t rest_of_chunk_ = 0;
};

}  // namespace sandkeep::egress
