#pragma once

#include <span>
#include <string>
#include <vector>

#include "sandkeep/egress/address_rule.hpp"
#include "sandkeep/egress/host_pattern.hpp"
#include "sandkeep/egress/policy.hpp"

namespace sandkeep::egress {

/// A policy's decisions, with no I/O. A refusal is an Error with the code `invalid`, whose message
/// names the host, the policy and the remedy.
class Rules {
 public:
  /// `well_known` hosts are allowed under `trusted` as well, but only at public addresses.
  /// `setting` is where an operator lists hosts. Throws Error for a bad host pattern.
  explicit Rules(const Policy& policy, std::vector<HostPattern> well_known = {},
                 std::string setting = "the environment's allowed_hosts");

  /// Whether `endpoint` is allowed at whatever address it has.
  [[nodiscard]] bool lists(const Endpoint& endpoint) const;

  /// Ask before resolving, so that a refused name does not even reach the name servers.
  void check_name(const Endpoint& endpoint) const;

  /// The whole decision. `own` holds the addresses of the host's interfaces.
  void check_address(const Endpoint& endpoint, const Address& address,
                     std::span<const Address> own = {}) const;

  /// `reason` completes "because".
  [[noreturn]] void refuse(const Endpoint& endpoint, std::string_view reason) const;

 private:
  Network network_;
  std::vector<HostPattern> listed_;
  std::vector<HostPattern> well_known_;
  std::string setting_;
};

}  // namespace sandkeep::egress
