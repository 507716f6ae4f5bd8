#pragma once

// What an image takes from the host that makes it.

#include <string_view>

#include "sandkeep/base/files.hpp"

namespace sandkeep::container {

/// Throws, with the `remedy`, if the host lacks the program.
fs::path require_tool(std::string_view program, std::string_view remedy);

/// Writes the host's certificate authorities and its settings for apt, pip and name lookup to
/// `folder`, with the scripts that apply them. What stays in an image holds no credentials.
void gather_host_settings(const fs::path& folder);

/// Adds micromamba, set to conda-forge wherever the host's finds it.
void gather_conda(const fs::path& micromamba, const fs::path& folder);

}  // namespace sandkeep::container
