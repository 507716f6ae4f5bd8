#include "sandkeep/git/helper/privileges.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {

void drop_privileges(const CloneRequest& request) {
  const char* directory = request.directory.c_str();
  if (request.run_as) {
    const uid_t id = *request.run_as;
    check(::lchown(directory, id, id), "hand over", directory);
    check(::setgroups(0, nullptr), "leave the supplementary groups");
    check(::setresgid(id, id, id), "change group");
    check(::setresuid(id, id, id), "change user");
  }
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  // Memory holds the tokens. This comes after the change of user, which resets it.
  check(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "turn off core dumps");
  check(::access(directory, W_OK | X_OK), "write to", directory);
}

}  // namespace sandkeep::git
