#pragma once

#include <string>
#include <vector>

#include "sandkeep/connectors/answer.hpp"
#include "sandkeep/connectors/preview.hpp"
#include "sandkeep/mcp/tool.hpp"

namespace sandkeep::connectors {

/// How much the model is shown.
struct Allowance {
  std::size_t characters = 0;
  std::size_t lines = 0;
  /// For each part that is over those.
  std::size_t preview_bytes = 0;
};

/// A part of an answer that belongs in a file.
struct Parcel {
  const Spool* data = nullptr;
  Preview preview;
};

/// An answer, sorted into what the model gets as it is and what it gets a preview of.
struct Digest {
  std::string text;
  std::vector<mcp::Image> images;
  std::vector<Parcel> parcels;
  /// The size of all its data, not counting what the connector sent twice.
  std::uint64_t bytes = 0;
};

/// Blocks. The parcels point into `answer`.
Digest digest_of(const Answer& answer, const Allowance& allowance);

}  // namespace sandkeep::connectors
