#pragma once

// The system daemon is root's. With `socket_group`, that group's members use it too.

#include <sys/types.h>

#include <optional>
#include <string>

#include "sandkeep/base/files.hpp"

namespace sandkeep::config {

std::optional<gid_t> find_group(const std::string& name);

/// Whether the file at `path` opens the system daemon to a group that this process is in. That is
/// told from the file, so that the answer is the same while the daemon is down.
bool invites_this_user(const fs::path& path);

}  // namespace sandkeep::config
