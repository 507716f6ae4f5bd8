#pragma once

// Who holds the sandbox's memory, as far as /proc tells. All sizes are in bytes.

#include "sandkeep/guest/process_table.hpp"

namespace sandkeep::guest {

/// What a process holds that no file does, counting pages that it shares with its forks.
std::uint64_t anonymous_memory(pid_t process);

/// What ending a standby would free, of the sandbox's `in_use`.
std::uint64_t memory_pinned_by(pid_t standby, std::uint64_t in_use);

/// That of all processes, with shared pages counted once. It takes about 10 ms for each GiB.
std::uint64_t total_memory();

/// No less than `total_memory`, and quick to learn.
std::uint64_t most_memory();

}  // namespace sandkeep::guest
