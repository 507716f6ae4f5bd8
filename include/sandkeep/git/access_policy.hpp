#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <boost/asio/ip/address.hpp>

#include "sandkeep/egress/host_pattern.hpp"
#include "sandkeep/git/clone_request.hpp"

namespace sandkeep::git {

enum class Scheme : std::uint8_t { http, https };

/// The far end of one connection. After a redirect it differs from the request's URL.
struct Origin {
  Scheme scheme = Scheme::https;
  egress::Endpoint endpoint;
};

/// Where a fetch may connect, and with which credential. It does no I/O.
class AccessPolicy {
 public:
  /// Throws Error for a bad host pattern.
  explicit AccessPolicy(const CloneRequest& request);

  /// Throws Error unless `origin` is listed, or is a public forge over https. Ask before
  /// resolving, so that a refused name does not even reach the name servers.
  void check_origin(const Origin& origin) const;

  /// Throws Error if `origin` resolved to an address that is neither public nor listed.
  void check_address(const Origin& origin, const boost::asio::ip::address& address) const;

  /// The first credential that may be sent to `origin`, or null. It lives as long as the policy.
  [[nodiscard]] const Credential* credential_for(const Origin& origin) const;

 private:
  std::vector<egress::HostPattern> forges_;
  std::vector<egress::HostPattern> listed_;
  std::vector<std::pair<egress::HostPattern, Credential>> credentials_;
};

}  // namespace sandkeep::git
