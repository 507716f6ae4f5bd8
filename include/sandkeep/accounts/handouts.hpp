#pragma once

// Without an HTTP listener, a file is shared by putting it where its user can fetch it by scp. Its
// place among the outputs will not do: that is closed to other users, and the sandbox could put a
// link there at any time.

#include "sandkeep/sandbox/file_source.hpp"

namespace sandkeep::accounts {

struct Handout {
  std::string path;
  std::string expires_at;
};
SANDKEEP_JSON(Handout, path, expires_at)

/// Puts `file` where only the Unix user of the sandbox's account can read it, for `link_lifetime`.
/// Returns a Handout. Those of one sandbox may together be as large as its disk limit.
Task<Json> hand_out(std::shared_ptr<sandbox::Sandbox> sandbox,
                    std::shared_ptr<sandbox::FileSource> file);

/// Has those that an earlier daemon left deleted when they expire.
void adopt_handouts(const fs::path& state_dir);

/// The name of `path`, in characters that no shell and no scp reads a meaning into.
std::string plain_name(const fs::path& path);

}  // namespace sandkeep::accounts
