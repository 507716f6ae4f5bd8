#pragma once

// Standard input and output on the event loop. Other processes may share them, so they are never
// made non-blocking: each is touched only when that will not block.

#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "sandkeep/base/async.hpp"

namespace sandkeep::transport {

class StandardStreams {
 public:
  /// Passes on the input until it ends, pausing while much output waits to be read.
  Task<> read_all(std::function<void(std::string_view)> consume);
  void write(std::string bytes);
  /// Returns once all output has been written.
  Task<> drain();

 private:
  void write_what_fits();
  Task<> write_the_rest();

  std::deque<std::string> outbox_;
  /// Of the first in the outbox.
  std::size_t written_ = 0;
  Condition outbox_shrank_;
};

}  // namespace sandkeep::transport
