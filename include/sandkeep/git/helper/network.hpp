#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <utility>

#include "sandkeep/git/access_policy.hpp"
#include "sandkeep/git/helper/connection.hpp"

namespace sandkeep::git {

/// What the connections of one fetch share: the policy, the byte budget and the credential in use.
/// libgit2 holds one connection at a time, so the latest is the one that a challenge came from.
class Network {
 public:
  /// Throws Error for a bad host pattern or certificate file.
  explicit Network(const CloneRequest& request);

  /// Throws Error if the policy refuses, or if the credential in use does not belong there.
  Connection connect(const Origin& origin);

  /// Throws Error once the fetch has received more than its `max_bytes`.
  void count_received(std::size_t bytes);

  /// Answers a server's challenge, once. Throws Error if there is no credential, or a second
  /// challenge shows that it was wrong.
  const Credential& answer_challenge();

  /// Runs `work` as a libgit2 callback. An exception must not cross C code, so it is kept for
  /// `rethrow_failure`, and the result is -1.
  template <typename Work>
  auto as_callback(Work work) noexcept -> decltype(work()) {
    try {
      return work();
    } catch (...) {
      failure_ = std::current_exception();
      return -1;
    }
  }

  /// Throws what made a callback fail, if anything did.
  void rethrow_failure();

 private:
  AccessPolicy policy_;
  egress::Upstream upstream_;
  TlsClient tls_;
  std::chrono::milliseconds stall_timeout_;
  std::uint64_t max_bytes_;
  std::uint64_t received_bytes_ = 0;
  Origin latest_origin_;
  const Credential* credential_in_use_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace sandkeep::git
