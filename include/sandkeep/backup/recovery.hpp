#pragma once

#include "sandkeep/config/config.hpp"

namespace sandkeep::backup {

/// Gives a state folder that has no records those in the backup, and takes over its place in the
/// bucket. The sandboxes' files come later. Does nothing if there are records, or no `[backup]`.
///
/// Throws `unavailable`, and leaves no records, while the bucket cannot be read or another daemon
/// holds the place. Blocks.
void restore_if_empty(const config::Config& config);

/// The same, but it tries until that passes, and says on standard error what it waits for.
void await_restoration(const config::Config& config);

}  // namespace sandkeep::backup
