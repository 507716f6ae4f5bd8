#pragma once

#include <string>
#include <string_view>

#include "sandkeep/base/fd.hpp"

namespace sandkeep {

/// A file with no name, to be read from its start. Unlike a pipe it needs no draining, and a
/// grandchild that keeps it open holds up nothing.
Fd memory_file(std::string_view content = {});

/// Makes the next reader of `file` begin at its start, and returns its number.
int rewound(const Fd& file);

}  // namespace sandkeep
