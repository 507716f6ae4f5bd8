#pragma once

#include <vector>

#include "sandkeep/config/config.hpp"
#include "sandkeep/mcp/prompt.hpp"

namespace sandkeep::tools {

/// A prompt for each automation. Its arguments are the placeholders that nothing else fills.
std::vector<mcp::Prompt> automation_prompts(const config::Config& config);

}  // namespace sandkeep::tools
