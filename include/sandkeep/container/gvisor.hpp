#pragma once

// Containers on a kernel of their own, through gVisor's runsc. On the host one is two processes:
// that kernel, and a "gofer" in whose mount namespace the sandbox's files are.

#include "sandkeep/container/driver.hpp"

namespace sandkeep::container {

const Driver& gvisor_driver();

}  // namespace sandkeep::container
