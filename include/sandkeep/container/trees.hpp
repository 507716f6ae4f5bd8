#pragma once

// Work on folders that a sandbox has written, and may still be changing. None of it follows a
// link. All of it blocks, and needs a thread of its own.

#include <cstdint>
#include <vector>

#include "sandkeep/base/files.hpp"

namespace sandkeep::container {

/// Copies what is in `source` into the folder `target`, with owners, modes, times, extended
/// attributes, holes and hard links, so that an overlay's upper layer means the same afterwards.
void copy_tree(const fs::path& source, const fs::path& target);

std::uint64_t disk_usage(const std::vector<fs::path>& folders);

void remove_tree(const fs::path& folder);

}  // namespace sandkeep::container
