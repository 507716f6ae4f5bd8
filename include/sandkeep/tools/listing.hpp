#pragma once

// An account's sandboxes on all replicas.

#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::tools {

struct Listing {
  /// As `summarize` gives them, last used first.
  Json summaries;
  /// Says that a replica's part is missing, if one is.
  std::string gap;
};

/// A negative `limit` gives all.
Task<Listing> list_everywhere(sandbox::Registry& registry, std::string account,
                              sandbox::Phase phase, std::int64_t limit);

void offer_listing(sandbox::Registry& registry);

}  // namespace sandkeep::tools
