#pragma once

namespace sandkeep::guest {

/// Serves the daemon as the container's first process, for as long as the container lives.
void run_agent();

}  // namespace sandkeep::guest
