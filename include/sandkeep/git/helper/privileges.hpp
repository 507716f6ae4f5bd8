#pragma once

#include "sandkeep/git/clone_request.hpp"

namespace sandkeep::git {

/// Becomes `request.run_as`, if set, and gives that user the request's folder. In every case, gives
/// up gaining privileges and dumping core. Throws Error if any of it fails.
void drop_privileges(const CloneRequest& request);

}  // namespace sandkeep::git
