#pragma once

#include <optional>
#include <string>

#include "sandkeep/connectors/spool.hpp"

namespace sandkeep::connectors {

struct JsonShape {
  /// Such as `{"rows": [500 × {"id": number, "note"?: string | null}]}`.
  std::string outline;
  /// How many values follow one another at the top.
  std::uint64_t values = 0;
  /// The sum of its scalars' hashes.
  std::uint64_t fingerprint = 0;
};

/// Reads all of `text`, and gives an outline of about `max_bytes` at most. Nothing unless it is
/// JSON throughout.
std::optional<JsonShape> json_shape_of(const Spool& text, std::size_t max_bytes);

}  // namespace sandkeep::connectors
