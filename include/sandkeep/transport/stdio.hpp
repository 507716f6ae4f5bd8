#pragma once

#include "sandkeep/config/config_file.hpp"

namespace sandkeep::transport {

/// Serves MCP on standard input and output until the input ends. It holds nothing that matters:
/// tool calls go to the daemon, and carry on there if this process is killed.
void serve_stdio(config::ConfigFile& config);

}  // namespace sandkeep::transport
