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

/// Empty if it is not there or is a link. O_PATH, since opening a FIFO or a device does things.
Fd look_up_output(const fs::path& outputs, const fs::path& path);

/// Regular files, those nearest the top first, from the first 10,000 entries at most.
std::vector<OutputFile> find_output_files(const fs::path& outputs);

/// Throws `not_found` for all but a regular file, and `invalid` for one of over `limit` bytes.
std::string read_output_file(const fs::path& outputs, const std::string& path, std::uint64_t limit);

}  // namespace sandkeep::tools
