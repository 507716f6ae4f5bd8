#include "sandkeep/connectors/event_stream.hpp"

#include <algorithm>
#include <utility>

namespace sandkeep::connectors {

std::vector<EventSplitter::Piece> EventSplitter::feed(std::string_view bytes) {
  constexpr std::string_view data_field = "data:";
  std::vector<Piece> pieces;
  while (!bytes.empty()) {
    if (std::exchange(after_return_, false) && bytes.starts_with('\n')) bytes.remove_prefix(1);
    std::string_view line = bytes.substr(0, bytes.find('\n'));
    line = line.substr(0, line.find('\r'));
    bytes.remove_prefix(line.size());

    const std::size_t naming = std::min(line.size(), data_field.size() - field_.size());
    field_ += line.substr(0, naming);
    if (field_ == data_field) pieces.push_back({line.substr(naming)});
    if (bytes.empty()) break;

    if (field_.empty()) pieces.push_back({.ends_event = true});
    field_.clear();
    after_return_ = bytes.starts_with('\r');
    bytes.remove_prefix(1);
  }
  return pieces;
}

}  // namespace sandkeep::connectors
