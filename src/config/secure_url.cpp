#include "sandkeep/config/secure_url.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"

namespace sandkeep::config {

SecureUrl SecureUrl::parse(std::string_view text) {
  const bool tls = text.starts_with("https://");
  const bool plain =
      std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~' && c != '#'; });
  if (plain && (tls || text.starts_with("http://"))) {
    text.remove_prefix(text.find("//") + 2);
    const std::size_t path = std::min(text.find('/'), text.size());
    const std::optional<egress::Authority> authority =
        egress::parse_authority(text.substr(0, path));
    if (authority && (tls || egress::is_loopback_host(authority->host))) {
      return {tls, *authority, std::string(text.substr(path))};
    }
  }
  fail(ErrorCode::invalid, "must be an https:// URL, or an http:// one on this machine");
}

egress::Endpoint SecureUrl::endpoint() const {
  return {authority.host, authority.port.value_or(tls ? egress::https_port : egress::http_port)};
}

std::string SecureUrl::origin() const {
  return (tls ? "https://" : "http://") + authority.text();
}

}  // namespace sandkeep::config
