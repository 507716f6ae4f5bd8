#include "sandkeep/git/helper/network.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {

Network::Network(const CloneRequest& request)
    : policy_(request),
      upstream_(request.upstream),
      tls_(request.ca_file),
      stall_timeout_(request.stall_timeout),
      max_bytes_(request.max_bytes) {}

Connection Network::connect(const Origin& origin) {
  // libgit2 keeps its credential across a redirect, so the only safe move is not to follow.
  if (credential_in_use_ != nullptr && policy_.credential_for(origin) != credential_in_use_) {
    fail(ErrorCode::failed,
         "{} redirects to {}, where its credential may not go. Clone from the new address.",
         latest_origin_.endpoint.text(), origin.endpoint.text());
  }
  latest_origin_ = origin;
  const auto traffic =
      origin.scheme == Scheme::https ? egress::Traffic::tunnel : egress::Traffic::plain_http;
  return {egress::find_route(origin.endpoint, traffic, policy_.rules_for(origin.scheme), upstream_),
          origin.scheme, tls_, stall_timeout_};
}

void Network::count_received(std::size_t bytes) {
  received_bytes_ += bytes;
  if (received_bytes_ > max_bytes_) {
    fail(ErrorCode::failed, "The download passed the limit of {} bytes. A smaller depth may fit.",
         max_bytes_);
  }
}

const Credential& Network::answer_challenge() {
  const std::string host = latest_origin_.endpoint.text();
  if (credential_in_use_ != nullptr) {
    fail(ErrorCode::failed,
         "Authentication failed: {} rejected the configured credential. The operator should "
         "check that it is valid and may read this repository.",
         host);
  }
  credential_in_use_ = policy_.credential_for(latest_origin_);
  if (credential_in_use_ == nullptr) {
    fail(ErrorCode::failed,
         "{} requires authentication: the repository is private or does not exist. Check the "
         "URL, or have the operator set a credential for that host under [git].",
         host);
  }
  return *credential_in_use_;
}

void Network::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace sandkeep::git
