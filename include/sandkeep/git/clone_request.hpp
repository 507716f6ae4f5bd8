#pragma once

// The messages between the daemon and `git-helper`. The helper reads a CloneRequest on stdin.
// It then exits 0 with a CloneResult on stdout, or 1 with a sentence for the model on stderr.

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/egress/policy.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::git {

/// A login for HTTP basic authentication.
struct Credential {
  std::string host;      ///< A host pattern. Plain http gets the token only on a port it names.
  std::string username;  ///< Empty for a placeholder that the forges accept with a token.
  std::string token;
};

struct CloneRequest {
  std::string url;
  std::string ref;  ///< A branch, tag or commit hash; empty for the default branch.
  int depth = 1;    ///< 0 for all of history.
  /// An empty folder, to become a bare repository. With `run_as` it is given to that user, who
  /// must be able to search the folders above it.
  std::string directory;
  egress::Policy policy{.network = egress::Network::trusted};
  std::vector<std::string> hosts;  ///< Host patterns allowed besides the policy's and the forges.
  egress::Upstream upstream;
  std::vector<Credential> credentials;
  std::string ca_file;          ///< Trusted besides the system store; empty for SSL_CERT_FILE.
  std::optional<uid_t> run_as;  ///< The user and group to become. Needs root.
  std::uint64_t max_bytes = std::uint64_t{8} << 30U;  ///< Over all connections together.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds{60};
};

struct CloneResult {
  std::string commit;
  std::string branch;  ///< Empty for a tag or a commit.
  std::string subject;
  bool shallow = false;       ///< Whether `commit` has ancestors that were not fetched.
  std::uint64_t commits = 0;  ///< `commit` and its fetched ancestors.
};

void to_json(Json& json, const Credential& credential);
void from_json(const Json& json, Credential& credential);

/// The JSON holds the tokens: send it down a pipe, and never log it.
void to_json(Json& json, const CloneRequest& request);
/// Only `url` and `directory` are required.
void from_json(const Json& json, CloneRequest& request);

void to_json(Json& json, const CloneResult& result);
void from_json(const Json& json, CloneResult& result);

}  // namespace sandkeep::git
