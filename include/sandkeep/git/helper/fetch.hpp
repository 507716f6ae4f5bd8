#pragma once

#include "sandkeep/git/clone_request.hpp"
#include "sandkeep/git/helper/network.hpp"

namespace sandkeep::git {

/// Makes the request's folder a bare repository with HEAD detached at the commit asked for, and
/// the tags that point into its history. Throws Error, and leaves the folder for the caller to
/// remove.
///
/// A hash that the server will not serve by itself, such as an abbreviated one, can only be found
/// by fetching every branch and tag. The result is then complete, whatever the depth.
CloneResult fetch(const CloneRequest& request, Network& network);

}  // namespace sandkeep::git
