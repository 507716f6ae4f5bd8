#pragma once

// Every mount is made in a mount namespace that belongs to one short-lived thread. So the host
// never sees one, and none can be left behind: a sandbox's mounts end with its last process.

#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/container/container.hpp"

namespace sandkeep::container {

enum class Access : std::uint8_t {
  writable,
  read_only,
  image,    ///< Read-only, with the host's owners shown as the sandbox's.
  dataset,  ///< The same where the file system allows it, and with the mounts below it.
  /// Read-only, and written by another sandbox. Under a root daemon its sockets and pipes refuse
  /// writers too, which a read-only mount does not make them do.
  foreign,
};

struct Exhibit {
  std::string name;
  fs::path source;
  Access access = Access::read_only;
  /// A mount that is in no namespace yet, to show in place of `source`. It is only borrowed.
  int tree = -1;
};

/// Where exhibits appear. Unlike their sources, it can be reached by any user.
inline constexpr const char* stage_root = "/mnt";

fs::path staged(const std::string& name);

/// Moves this thread into a mount namespace of its own, with each exhibit at `staged(name)`.
void enter_stage(const std::vector<Exhibit>& exhibits);

/// Mounts the staged `layer`, which holds the folders upper and work, over the staged `lower` ones,
/// topmost first.
void mount_overlay(const std::vector<std::string>& lower, const fs::path& layer,
                   const fs::path& target);

// These two leave their thread in the container's mount namespace.

/// Mounts an exhibit at `target` in a running container.
void mount_into(const Container& container, const Exhibit& exhibit, const fs::path& target);
/// A handle on what is mounted at `target` in a running container.
Fd open_within(const Container& container, const fs::path& target);

}  // namespace sandkeep::container
