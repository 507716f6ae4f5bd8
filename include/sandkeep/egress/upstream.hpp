#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::egress {

/// What a connection is for, which decides how it passes a proxy.
enum class Traffic : std::uint8_t { plain_http, tunnel };

/// A company's HTTP proxy.
struct UpstreamServer {
  std::string host;  ///< Empty for none.
  std::uint16_t port = 0;
  /// The value of Proxy-Authorization, if any. Never show or log it.
  std::string authorization;
  /// Why the variable that names this proxy cannot be used. Connections then fail with this text,
  /// where going direct would pass by the company's proxy unnoticed.
  std::string defect;

  /// A whole header line, or nothing.
  [[nodiscard]] std::string authorization_line() const;
};
SANDKEEP_JSON(UpstreamServer, host, port, authorization, defect)

/// How the host itself gets out; by default, directly. The JSON holds the password: send it down a
/// pipe, and never store it.
struct Upstream {
  UpstreamServer for_plain_http;
  UpstreamServer for_tunnels;
  /// Hosts to reach directly: `*`, a domain with all below it, an address or a CIDR block. A domain
  /// or an address may have a port.
  std::vector<std::string> exceptions;
  /// CIDR blocks that count as private although their addresses are public, as a cluster's may be.
  std::vector<std::string> private_networks;

  /// Reads `[http://][USER:PASSWORD@]HOST[:PORT]`; an empty `url` means no proxy. Throws Error for
  /// a bad URL, without quoting it, or for a bad exception.
  static Upstream parse(std::string_view url, std::vector<std::string> exceptions);
  /// Reads http_proxy, https_proxy, all_proxy and no_proxy, in lower or else upper case.
  static Upstream from_environment();

  /// Null to connect directly. Throws Error if the proxy to use has a defect.
  [[nodiscard]] const UpstreamServer* server_for(const Endpoint& endpoint, Traffic traffic) const;
};
SANDKEEP_JSON(Upstream, for_plain_http, for_tunnels, exceptions, private_networks)

}  // namespace sandkeep::egress
