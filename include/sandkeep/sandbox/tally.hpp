#pragma once

#include <cstdint>

#include "sandkeep/base/json.hpp"

namespace sandkeep::sandbox {

/// Running totals of the work in a sandbox, and of how much of it the model had to read.
struct Tally {
  std::uint64_t calls = 0;
  std::uint64_t time_ms = 0;
  /// By steps and connectors.
  std::uint64_t bytes_produced = 0;
  /// The text of the replies.
  std::uint64_t bytes_returned = 0;

  Tally& operator+=(const Tally& more) {
    calls += more.calls;
    time_ms += more.time_ms;
    bytes_produced += more.bytes_produced;
    bytes_returned += more.bytes_returned;
    return *this;
  }

  /// Against a model that reads all that was produced.
  [[nodiscard]] std::uint64_t estimated_tokens_saved() const {
    constexpr std::uint64_t bytes_in_a_token = 4;
    return bytes_produced > bytes_returned ? (bytes_produced - bytes_returned) / bytes_in_a_token
                                           : 0;
  }
};
SANDKEEP_JSON(Tally, calls, time_ms, bytes_produced, bytes_returned)

}  // namespace sandkeep::sandbox
