#pragma once

#include "sandkeep/sandbox/host.hpp"

namespace sandkeep::sandbox {

/// Deletes the folders that a daemon was killed too soon to delete: the trash, those of purged
/// sandboxes, and those of spares. `homes` is what `sandboxes/` held before this daemon made any.
Task<> remove_stray_folders(const Host& host, std::vector<std::string> homes);

}  // namespace sandkeep::sandbox
