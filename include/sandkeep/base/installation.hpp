#pragma once

#include "sandkeep/base/files.hpp"

namespace sandkeep {

/// This program's absolute path.
const fs::path& own_program();

/// The folder with the agent, the kernel, the skills and the helper programs.
const fs::path& support_folder();

/// The name of the Unix user that this process runs as.
const std::string& local_account();

}  // namespace sandkeep
