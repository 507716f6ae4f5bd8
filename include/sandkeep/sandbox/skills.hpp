#pragma once

#include "sandkeep/config/config.hpp"
#include "sandkeep/skills/library.hpp"

namespace sandkeep::sandbox {

/// The skills as they are now. Logs each problem when it first appears. Blocks.
skills::Library current_skills(const config::Config& config);

}  // namespace sandkeep::sandbox
