#pragma once

#include "sandkeep/git/clone_request.hpp"
#include "sandkeep/git/helper/libgit2.hpp"

namespace sandkeep::git {

/// Describes `tip` and its fetched ancestors. It leaves `branch` empty.
CloneResult describe_history(git_repository* repository, const git_oid& tip);

}  // namespace sandkeep::git
