#pragma once

#include "sandkeep/git/remote_url.hpp"
#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {

struct CloneOrder {
  git::RemoteUrl url;
  std::string ref;
  std::string path;
  int depth = 1;
};

struct CloneOutcome {
  /// "cloned", "updated" or "unchanged".
  std::string change;
  std::string commit;
  std::string branch;
  std::string subject;
  std::uint64_t commits = 0;
  bool shallow = false;
  std::string remarks;
};
SANDKEEP_JSON(CloneOutcome, change, commit, branch, subject, commits, shallow, remarks)

/// Fetches on the host, where the credentials are, and checks out in the sandbox, where the
/// repository's content can do no harm.
Task<CloneOutcome> clone_into(std::shared_ptr<Sandbox> sandbox, CloneOrder order);

}  // namespace sandkeep::sandbox
