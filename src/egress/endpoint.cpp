#include "sandkeep/egress/endpoint.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "sandkeep/egress/address_rule.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::size_t max_name_length = 253;

char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool is_domain_name(std::string_view name) {
  return !name.empty() && name.size() <= max_name_length &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
         !name.starts_with('.') && !name.ends_with('.') && !name.contains("..");
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end() || port == 0) return std::nullopt;
  return port;
}

}  // namespace

std::string Endpoint::text() const {
  return Authority{.host = host, .port = port}.text();
}

std::string Authority::text() const {
  const std::string bracketed = host.contains(':') ? fmt::format("[{}]", host) : host;
  return port ? fmt::format("{}:{}", bracketed, *port) : bracketed;
}

std::optional<std::string> canonical_host(std::string_view host) {
  std::string lower{host};
  std::ranges::transform(lower, lower.begin(), ascii_lower);

  // Checked first, since the address parser accepts a zone and stops at a NUL.
  if (lower.find_first_not_of("0123456789abcdef:.") == std::string::npos) {
    if (const auto address = literal_address(lower)) return address->to_string();
  }
  if (lower.ends_with('.')) lower.pop_back();
  if (!is_domain_name(lower)) return std::nullopt;
  return lower;
}

bool is_loopback_host(std::string_view host) {
  if (const auto address = literal_address(host)) {
    return address->is_loopback() || address->is_unspecified();
  }
  return host == "localhost" || host.ends_with(".localhost");
}

std::optional<Authority> parse_authority(std::string_view text) {
  Authority authority;
  if (const auto colon = text.rfind(':'); colon != std::string::npos && !text.ends_with(']')) {
    authority.port = parse_port(text.substr(colon + 1));
    if (!authority.port) return std::nullopt;
    text = text.substr(0, colon);
  }

  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  const auto host = canonical_host(bracketed ? text.substr(1, text.size() - 2) : text);
  if (!host || bracketed != host->contains(':')) return std::nullopt;
  authority.host = *host;
  return authority;
}

}  // namespace sandkeep::egress
