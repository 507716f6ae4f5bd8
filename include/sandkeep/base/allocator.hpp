#pragma once

#include <malloc.h>

#include "sandkeep/base/units.hpp"

namespace sandkeep {

/// Has the allocator reuse the memory of messages of a few MiB, where it would give that back and
/// fault it in again for each. Larger blocks go back at once.
inline void keep_message_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 4 * mib);
  ::mallopt(M_TRIM_THRESHOLD, 8 * mib);
}

}  // namespace sandkeep
