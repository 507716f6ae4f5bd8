#pragma once

#include "sandkeep/memory/tables.hpp"

namespace sandkeep::memory {

/// The notes that best match `query`, which is plain text. Blocks.
Notes search_notes(Tables& tables, const View& view, std::string_view query, std::int64_t limit);

}  // namespace sandkeep::memory
