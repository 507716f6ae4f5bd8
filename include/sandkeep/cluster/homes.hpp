#pragma once

// An ID says which replica made it, and so where its subject lives for good. It gives a number and
// no more: only the configuration turns that into an address.

#include <optional>
#include <string>
#include <string_view>

#include "sandkeep/config/cluster.hpp"

namespace sandkeep::cluster {

using config::Ordinal;

/// Keeps the memories, and has the last word on accounts.
inline constexpr Ordinal keeper = 0;

/// A kind of unguessable ID.
struct IdForm {
  std::string_view prefix;
  std::size_t random_length = 0;

  /// Replica 0 adds no mark, so a single machine can become the first replica of several.
  [[nodiscard]] std::string draw(Ordinal home) const;
  /// Nothing if `id` is not of this form. Case and surrounding space do not count.
  [[nodiscard]] std::optional<Ordinal> home_of(std::string_view id) const;
};

inline constexpr IdForm sandbox_ids{"sb-", 16};

}  // namespace sandkeep::cluster
