#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sandkeep/egress/rules.hpp"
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

  /// The sandbox's own rules, widened by the git hosts and, over https, the public forges.
  [[nodiscard]] const egress::Rules& rules_for(Scheme scheme) const;

  /// The first credential that may be sent to `origin`, or null. It lives as long as the policy.
  [[nodiscard]] const Credential* credential_for(const Origin& origin) const;

 private:
  egress::Rules https_rules_;
  egress::Rules http_rules_;
  std::vector<std::pair<egress::HostPattern, Credential>> credentials_;
};

}  // namespace sandkeep::git
