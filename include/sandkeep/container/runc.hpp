#pragma once

// Containers on the host's own kernel, through runc, and their checkpoints, through CRIU.

#include "sandkeep/container/driver.hpp"
#include "sandkeep/container/mounts.hpp"

namespace sandkeep::container {

const Driver& runc_driver();

/// What a launch that resumes from `images` needs on its stage.
std::vector<Exhibit> criu_exhibits(const fs::path& images);
/// Dumps the container that is noted in `folder`, whose shares are at `mounts`.
void write_checkpoint(const fs::path& folder, const std::vector<fs::path>& mounts,
                      const fs::path& images);
/// CRIU leaves it down.
void raise_loopback(const Container& container);

}  // namespace sandkeep::container
