#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandkeep/git/helper/libgit2.hpp"
#include "sandkeep/git/helper/network.hpp"

namespace sandkeep::git {

/// What a server offers.
struct Advertisement {
  std::map<std::string, git_oid> refs;  ///< By full name.
  std::string default_ref;              ///< Empty if HEAD names no branch.
};

/// A conversation with a git server. Every failure throws Error.
class Remote {
 public:
  /// Connects and reads the advertisement. `repository` and `network` must outlive the remote.
  Remote(git_repository* repository, std::string url, Network& network);

  [[nodiscard]] const Advertisement& advertisement() const { return advertisement_; }

  /// Stores the objects of `refspecs` in the repository, but no refs.
  void download(std::vector<std::string> refspecs, int depth);

  /// Likewise for a full hash. False, with nothing sent, if the server serves only its refs.
  bool try_download_commit(const std::string& hash, int depth);

 private:
  int request_pack(std::vector<std::string> refspecs, int depth);
  void check_transfer(int status);

  std::string url_;
  Network* network_;
  RemoteHandle remote_;
  git_fetch_options options_{};
  Advertisement advertisement_;
};

}  // namespace sandkeep::git
