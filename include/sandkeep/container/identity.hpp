#pragma once

// Who a sandbox's users are on the host. Under a root daemon they are an unused range of IDs.
// Under an ordinary user's, root is that user, so that their own data stays readable, and the rest
// come from their subordinate range.

#include <sys/types.h>

#include <optional>
#include <vector>

#include "sandkeep/base/fd.hpp"

namespace sandkeep::container {

struct IdRange {
  id_t inside = 0;
  id_t outside = 0;
  id_t count = 0;
};

enum class IdKind : std::uint8_t { user, group };

bool is_rootless();

/// The first ID of this user's subordinate range, if they have one that is large enough.
std::optional<id_t> subordinate_start(IdKind kind);

/// Throws, with the command that mends it, for an ordinary user with no subordinate range.
std::vector<IdRange> id_map(IdKind kind);

/// Gives a file to the sandbox's root.
void give_to_sandbox(const Fd& file);

/// An unprivileged ID for a root daemon's helpers, which no sandbox uses.
id_t helper_id();

/// A user namespace through which root's files appear as the sandbox's, for idmapped mounts. If
/// `owner` is outside the sandbox's IDs, it stands for root.
Fd idmap_namespace(uid_t owner = 0, gid_t group = 0);

/// One that keeps the sandbox's users and maps none of its groups. Linux lets nobody write to a
/// file whose group has no mapping, be it a socket or a pipe.
Fd groupless_namespace();

/// Moves an ordinary user's process into a user namespace over their own IDs, where it may mount.
/// That must be the namespace that still running containers were made in: `container_namespace` is
/// one of theirs, or empty. Call it before starting any thread.
void enter_own_user_namespace(const Fd& container_namespace);

/// Lets programs that this thread starts keep its powers in that namespace.
void pass_capabilities_to_children();

}  // namespace sandkeep::container
