#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandkeep::egress {

inline constexpr std::uint16_t http_port = 80;
inline constexpr std::uint16_t https_port = 443;

/// Where a client asks to connect, before any name is resolved.
struct Endpoint {
  std::string host;  ///< As `canonical_host` gives it.
  std::uint16_t port = 0;

  /// `host:port`, which is also a host pattern for exactly this endpoint.
  [[nodiscard]] std::string text() const;

  bool operator==(const Endpoint&) const = default;
};

/// `host` or `host:port`, as in a URL.
struct Authority {
  std::string host;  ///< As `canonical_host` gives it.
  std::optional<std::uint16_t> port;

  /// With an IPv6 address in brackets.
  [[nodiscard]] std::string text() const;
};

/// The one spelling by which hosts are compared: a lower-case name with no final dot, or an address
/// in its shortest form with no brackets. Nothing if `host` is neither a name nor an address.
std::optional<std::string> canonical_host(std::string_view host);

/// Whether a canonical `host` means "this machine" to whoever connects to it.
bool is_loopback_host(std::string_view host);

/// Reads `host`, `host:port`, `[::1]` or `[::1]:port`. Nothing if `text` is none of them.
std::optional<Authority> parse_authority(std::string_view text);

}  // namespace sandkeep::egress
