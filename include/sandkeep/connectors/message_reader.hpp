#pragma once

#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/connectors/answer.hpp"

namespace sandkeep::connectors {

/// Reads messages of any size, one after another, in bounded memory. A large one is parsed off the
/// loop, while it arrives.
class MessageReader {
 public:
  explicit MessageReader(std::shared_ptr<const Intake> intake);
  ~MessageReader();

  /// A message that is refused is still read on, since its id may come last. Throws when that has
  /// gone on for too long. `bytes` must outlive the call.
  Task<> feed(std::string_view bytes);
  /// Ends the message. Nothing if it was blank.
  Task<std::optional<Message>> take();

 private:
  class Parse;

  Task<> parse_held();

  std::shared_ptr<const Intake> intake_;
  std::unique_ptr<Parse> parse_;
  std::string held_;
  std::uint64_t skipped_ = 0;
};

}  // namespace sandkeep::connectors
