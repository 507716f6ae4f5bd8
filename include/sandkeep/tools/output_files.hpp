#pragma once

// A sandbox's outputs as the host sees them. These block, and follow no link.

#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"

namespace sandkeep::tools {

struct OutputFile {
  /// Relative to the outputs.
  std::string path;
  std::uint64_t size = 0;
};

/// Regular files, those nearest the top first, from the first 10,000 entries at most.
std::vector<OutputFile> find_output_files(const fs::path& outputs);

/// Throws `not_found` for all but a regular file, and `invalid` for one of over `limit` bytes.
std::string read_output_file(const fs::path& outputs, const std::string& path, std::uint64_t limit);

}  // namespace sandkeep::tools
