#pragma once

#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::backup {

/// Keeps the registry's sandboxes copied for as long as the daemon runs, by the settings that it
/// has now. Does nothing if there are none, unless restored sandboxes still wait for their files.
/// Call it before any sandbox is loaded.
void keep_copies(sandbox::Registry& registry);

}  // namespace sandkeep::backup
