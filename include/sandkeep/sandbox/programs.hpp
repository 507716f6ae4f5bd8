#pragma once

// Sandboxes run copies of the agent, the kernel and the skills, so that an upgrade cannot change
// them under a running or checkpointed container. All sandboxes of one release share a copy.

#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"

namespace sandkeep::sandbox {

fs::path programs_folder(const fs::path& state_dir, const std::string& copy);

/// Names the copy of what is installed now, and makes it if need be. Blocks.
std::string stage_programs(const fs::path& state_dir);

/// Removes all copies but those named and the present one. Blocks.
void remove_other_programs(const fs::path& state_dir, const std::vector<std::string>& in_use);

}  // namespace sandkeep::sandbox
