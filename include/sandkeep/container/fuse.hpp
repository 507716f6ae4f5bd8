#pragma once

#include <string>

#include "sandkeep/base/process.hpp"
#include "sandkeep/container/mounts.hpp"

namespace sandkeep::container {

/// Why this user cannot make FUSE mounts; empty if they can.
std::string fuse_problem();

/// A read-only FUSE mount that is in no namespace yet, and the process that answers for it. That
/// process is told to end when the last copy of the mount is gone.
struct FuseMount {
  Fd tree;
  pid_t server = 0;
};

/// Starts a program that would mount a file system with fusermount, and gives it ours instead. Its
/// mount point is added as the last argument. Moves this thread into a mount namespace of its own.
FuseMount start_fuse_server(Command command, std::string_view input);

}  // namespace sandkeep::container
