#pragma once

#include <string>
#include <vector>

namespace sandkeep::connectors {

/// Picks the data out of server-sent events, holding none of it: one event may be huge.
class EventSplitter {
 public:
  struct Piece {
    std::string_view data;
    bool ends_event = false;
  };

  /// The pieces point into `bytes`. Their data keeps the space after "data:", as JSON allows.
  std::vector<Piece> feed(std::string_view bytes);

 private:
  /// The start of the current line, up to the length of "data:".
  std::string field_;
  bool after_return_ = false;
};

}  // namespace sandkeep::connectors
