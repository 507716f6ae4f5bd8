#include "sandkeep/egress/host_pattern.hpp"

#include <algorithm>
#include <utility>

#include "sandkeep/base/error.hpp"

namespace sandkeep::egress {
namespace {

/// No top-level domain is a number, so such a host can only be some spelling of an address.
bool is_numeric_host(std::string_view host) {
  const std::string_view last_label = host.substr(host.rfind('.') + 1);
  return host.contains(':') || last_label.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

HostPattern::HostPattern(Authority authority, bool wildcard)
    : authority_(std::move(authority)), wildcard_(wildcard) {}

HostPattern HostPattern::parse(std::string_view text) {
  const bool wildcard = text.starts_with("*.");
  auto authority = parse_authority(wildcard ? text.substr(2) : text);
  if (!authority || (wildcard && is_numeric_host(authority->host))) {
    fail(ErrorCode::invalid,
         "'{}' is not a host pattern. Write it like example.org, example.org:8443, "
         "*.example.org or [::1]:8443, with no scheme or path.",
         text);
  }
  return {*std::move(authority), wildcard};
}

bool HostPattern::matches(const Endpoint& endpoint) const {
  const bool port_matches = authority_.port
                                ? endpoint.port == *authority_.port
                                : endpoint.port == http_port || endpoint.port == https_port;
  const bool host_matches =
      wildcard_ ? endpoint.host.ends_with('.' + authority_.host) : endpoint.host == authority_.host;
  return port_matches && host_matches;
}

std::vector<HostPattern> parse_host_patterns(std::span<const std::string> texts) {
  std::vector<HostPattern> patterns;
  patterns.reserve(texts.size());
  for (const std::string& text : texts) {
    patterns.push_back(HostPattern::parse(text));
  }
  return patterns;
}

bool is_listed(std::span<const HostPattern> patterns, const Endpoint& endpoint) {
  return std::ranges::any_of(patterns,
                             [&](const HostPattern& pattern) { return pattern.matches(endpoint); });
}

}  // namespace sandkeep::egress
