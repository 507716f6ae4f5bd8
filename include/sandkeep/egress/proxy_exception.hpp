#pragma once

#include <optional>
#include <string_view>

#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::egress {

/// An entry of no_proxy. Its customary rules are looser than a HostPattern's: a domain covers
/// itself and all below it, however it is written, and on every port unless it names one.
class ProxyException {
 public:
  static std::optional<ProxyException> parse(std::string_view text);

  /// No name is resolved, so an address or a block covers only hosts given as addresses.
  [[nodiscard]] bool covers(const Endpoint& endpoint) const;

 private:
  Authority authority_;  ///< With no host for `*`.
  std::optional<unsigned> prefix_length_;
};

}  // namespace sandkeep::egress
