#include "sandkeep/egress/proxy_exception.hpp"

#include <charconv>

#include "sandkeep/egress/address_rule.hpp"

namespace sandkeep::egress {

std::optional<ProxyException> ProxyException::parse(std::string_view text) {
  ProxyException exception;
  if (text == "*") return exception;
  if (text.starts_with("*.")) text.remove_prefix(1);
  if (text.starts_with('.')) text.remove_prefix(1);

  if (const auto slash = text.find('/'); slash != std::string::npos) {
    const auto [end, error] =
        std::from_chars(text.begin() + slash + 1, text.end(), exception.prefix_length_.emplace());
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    text = text.substr(0, slash);
    const auto base = literal_address(text);
    if (!base) return std::nullopt;
    if (exception.prefix_length_ > (base->is_v4() ? 32U : 128U)) return std::nullopt;
  }

  // An IPv6 address often comes without brackets here.
  const auto bare = canonical_host(text);
  const auto authority = bare ? Authority{.host = *bare} : parse_authority(text);
  if (!authority) return std::nullopt;
  exception.authority_ = *authority;
  return exception;
}

bool ProxyException::covers(const Endpoint& endpoint) const {
  const auto& [host, port] = authority_;
  if (port && port != endpoint.port) return false;
  if (host.empty() || host == endpoint.host) return true;
  const auto address = literal_address(endpoint.host);
  if (!address) return endpoint.host.ends_with('.' + host);
  return prefix_length_ && share_prefix(*address, literal_address(host).value(), *prefix_length_);
}

}  // namespace sandkeep::egress
