#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::egress {

/// An entry in a list of allowed hosts: `host`, `host:port`, `*.example.org` or `[::1]:8443`.
///
/// With no port it covers ports 80 and 443 only, so that listing a web server does not also open
/// the database beside it. A wildcard covers names at any depth below its domain, but not the
/// domain itself, and never an address.
class HostPattern {
 public:
  /// Throws Error, quoting `text` and the accepted forms.
  static HostPattern parse(std::string_view text);

  [[nodiscard]] bool matches(const Endpoint& endpoint) const;
  [[nodiscard]] bool names_port() const { return authority_.port.has_value(); }

 private:
  HostPattern(Authority authority, bool wildcard);

  Authority authority_;
  bool wildcard_;
};

/// Throws Error for the first bad entry.
std::vector<HostPattern> parse_host_patterns(std::span<const std::string> texts);

bool is_listed(std::span<const HostPattern> patterns, const Endpoint& endpoint);

}  // namespace sandkeep::egress
