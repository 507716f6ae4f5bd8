#include "sandkeep/git/helper/libgit2.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {

void start_libgit2() {
  check_git(git_libgit2_init());
  // A `url.insteadOf` or a proxy in the host's files would send the fetch somewhere else.
  for (const auto level :
       {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL}) {
    check_git(git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, ""));
  }
}

std::string libgit2_reason() {
  const git_error* error = git_error_last();
  return error != nullptr ? error->message : "no reason given";
}

void check_git(int status) {
  if (status < 0) fail(ErrorCode::failed, "git failed: {}.", libgit2_reason());
}

}  // namespace sandkeep::git
