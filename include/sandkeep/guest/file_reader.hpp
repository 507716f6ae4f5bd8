#pragma once

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/frames.hpp"
#include "sandkeep/guest/launch.hpp"

namespace sandkeep::guest {

inline constexpr std::size_t max_page_bytes = 24'000;

/// A FilePage of up to `limit` lines or entries, from number `offset` on, in constant memory.
/// Throws for text that is not UTF-8, naming its encoding. Blocks.
Frame read_page(const Launcher& launcher, const fs::path& path, std::uint64_t offset,
                std::uint64_t limit);

/// Whether `read_page` would take less time than handing it to another thread.
bool is_quick_to_read(const fs::path& path);

}  // namespace sandkeep::guest
