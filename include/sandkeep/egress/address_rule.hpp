#pragma once

// Whoever owns a name chooses what it resolves to, so a name alone cannot keep a client away from
// the host's own network. Apply this rule to the resolved address, then connect to that very
// address: a second lookup may give another answer.

#include <cstdint>
#include <optional>
#include <string_view>

#include <boost/asio/ip/address.hpp>

namespace sandkeep::egress {

using Address = boost::asio::ip::address;

/// Nothing if `host` is a name.
std::optional<Address> literal_address(std::string_view host);

/// The IPv4 address that a mapped IPv6 one stands for; any other as it is.
Address unmapped(const Address& address);

/// Whether two addresses of one family agree in their first `bits`.
bool share_prefix(const Address& first, const Address& second, unsigned bits);

enum class AddressKind : std::uint8_t {
  global,
  unspecified,
  loopback,
  private_network,
  link_local,
  carrier_nat,
  multicast,
  reserved,
};

/// An IPv6 address that carries an IPv4 one (mapped, NAT64 or 6to4) is of that one's kind.
AddressKind classify(const Address& address);

/// An adjective for messages, such as "link-local".
std::string_view describe(AddressKind kind);

/// Whether a name is of a form that public DNS never holds, such as `wiki` or `db.internal`.
bool is_internal_name(std::string_view name);

}  // namespace sandkeep::egress
