#pragma once

#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::transport {

/// For a daemon whose containers will not outlive it. Hibernates each sandbox as soon as its steps
/// have ended, interrupts those that still run after `drain`, and then finishes the copies. What
/// cannot be saved is named in the sandbox's next reply.
Task<> put_all_away(sandbox::Registry& registry, Duration drain);

}  // namespace sandkeep::transport
