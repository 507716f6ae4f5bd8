#pragma once

// Sandboxes run copies of the agent, the kernel and the skills, so that an upgrade cannot change
// them under a running or checkpointed container. All sandboxes of one release share a copy.

#include <string>
#include <vector>

#include "sandkeep/config/config.hpp"

namespace sandkeep::sandbox {

fs::path programs_folder(const fs::path& state_dir, const std::string& copy);

/// Names the copy of what is installed now, with the operator's skills, and makes it if need be.
/// Blocks.
std::string stage_programs(const config::Config& config);

/// Removes all copies but those named and the present one. Blocks.
void remove_other_programs(const config::Config& config, const std::vector<std::string>& in_use);

}  // namespace sandkeep::sandbox
