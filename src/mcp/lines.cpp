#include "sandkeep/mcp/lines.hpp"

namespace sandkeep::mcp {

LineSplitter::LineSplitter(std::function<void(Line)> deliver, std::size_t limit)
    : deliver_(std::move(deliver)), limit_(limit) {}

void LineSplitter::feed(std::string_view bytes) {
  for (;;) {
    const std::size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (!line_.oversized && line_.text.size() + piece.size() > limit_) {
      line_.oversized = true;
      outline_.feed(std::exchange(line_.text, {}));
    }
    if (line_.oversized) {
      outline_.feed(piece);
    } else {
      line_.text += piece;
    }
    if (end == std::string_view::npos) return;

    if (line_.oversized) line_.text = std::exchange(outline_, {}).outermost();
    deliver_(std::exchange(line_, {}));
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace sandkeep::mcp
