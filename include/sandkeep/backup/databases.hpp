#pragma once

// The databases beside the sandboxes' records: accounts with their tokens and link keys, and
// memories. They are copied whole, as one archive.

#include "sandkeep/backup/entry.hpp"
#include "sandkeep/backup/store.hpp"

namespace sandkeep::backup {

inline constexpr const char* records_file = "records.db";

std::string fingerprint_databases(const fs::path& records_folder);

/// They may be in use meanwhile. Blocks.
void pack_databases(const fs::path& records_folder, const Store& store, const std::string& object);

}  // namespace sandkeep::backup
