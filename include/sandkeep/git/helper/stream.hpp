#pragma once

#include "sandkeep/git/helper/network.hpp"

namespace sandkeep::git {

/// Makes libgit2 open every connection through `network`, those after a redirect too.
/// `network` must outlive all further use of libgit2.
void route_libgit2_through(Network& network);

}  // namespace sandkeep::git
