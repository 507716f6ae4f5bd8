#include "sandkeep/egress/address_rule.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include "sandkeep/base/text.hpp"

namespace sandkeep::egress {
namespace {

namespace ip = boost::asio::ip;
using enum AddressKind;

struct AddressBlock {
  const char* network;
  AddressKind kind;
};

constexpr auto ipv4_blocks = std::to_array<AddressBlock>({
    {"0.0.0.0/8", unspecified},
    {"10.0.0.0/8", private_network},
    {"100.64.0.0/10", carrier_nat},
    {"127.0.0.0/8", loopback},
    {"169.254.0.0/16", link_local},
    {"172.16.0.0/12", private_network},
    {"192.0.0.0/24", reserved},  // Protocol assignments
    {"192.0.2.0/24", reserved},  // Documentation
    {"192.168.0.0/16", private_network},
    {"198.18.0.0/15", reserved},    // Benchmarking
    {"198.51.100.0/24", reserved},  // Documentation
    {"203.0.113.0/24", reserved},   // Documentation
    {"224.0.0.0/4", multicast},
    {"240.0.0.0/4", reserved},  // With the broadcast address
});

/// The first match counts, and an address that matches nothing is reserved.
constexpr auto ipv6_blocks = std::to_array<AddressBlock>({
    {"::/128", unspecified},
    {"::1/128", loopback},
    {"64:ff9b:1::/48", private_network},  // A site's own NAT64
    {"2001::/23", reserved},              // Protocol assignments, with Teredo
    {"2001:db8::/32", reserved},          // Documentation
    {"2000::/3", global},
    {"fc00::/7", private_network},
    {"fe80::/10", link_local},
    {"fec0::/10", private_network},  // Site-local
    {"ff00::/8", multicast},
});

struct Ipv4Carrier {
  const char* network;
  std::ptrdiff_t offset;  ///< Of the IPv4 address, in bytes.
};

constexpr auto ipv4_carriers = std::to_array<Ipv4Carrier>({
    {"::ffff:0:0/96", 12},  // Mapped
    {"64:ff9b::/96", 12},   // NAT64
    {"2002::/16", 2},       // 6to4
});

bool is_within(const Address& address, std::string_view network) {
  const auto slash = network.find('/');
  return share_prefix(address, ip::make_address(network.substr(0, slash)),
                      leading_number(network.substr(slash + 1)));
}

AddressKind look_up(const Address& address, std::span<const AddressBlock> blocks,
                    AddressKind otherwise) {
  const auto found = std::ranges::find_if(
      blocks, [&](const AddressBlock& block) { return is_within(address, block.network); });
  return found == blocks.end() ? otherwise : found->kind;
}

}  // namespace

std::optional<Address> literal_address(std::string_view host) {
  boost::system::error_code error;
  Address address = ip::make_address(host, error);
  if (error) return std::nullopt;
  return address;
}

Address unmapped(const Address& address) {
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address;
  return ip::make_address_v4(ip::v4_mapped, address.to_v6());
}

bool share_prefix(const Address& first, const Address& second, unsigned bits) {
  if (first.is_v4() != second.is_v4()) return false;
  if (first.is_v4()) {
    return ip::network_v4(first.to_v4(), bits).network() ==
           ip::network_v4(second.to_v4(), bits).network();
  }
  // Compared as bytes, which leaves out the zone of a link-local address.
  return ip::network_v6(first.to_v6(), bits).network().to_bytes() ==
         ip::network_v6(second.to_v6(), bits).network().to_bytes();
}

AddressKind classify(const Address& address) {
  if (address.is_v4()) return look_up(address.to_v4(), ipv4_blocks, global);
  const ip::address_v6 ipv6 = address.to_v6();
  for (const auto& [network, offset] : ipv4_carriers) {
    if (is_within(ipv6, network)) {
      const auto bytes = ipv6.to_bytes();
      ip::address_v4::bytes_type carried{};
      std::copy_n(bytes.begin() + offset, carried.size(), carried.begin());
      return look_up(ip::address_v4{carried}, ipv4_blocks, global);
    }
  }
  return look_up(ipv6, ipv6_blocks, reserved);
}

std::string_view describe(AddressKind kind) {
  switch (kind) {
    case global:
      return "public";
    case unspecified:
      return "unspecified";
    case loopback:
      return "loopback";
    case private_network:
      return "private";
    case link_local:
      return "link-local";
    case carrier_nat:
      return "carrier-grade NAT";
    case multicast:
      return "multicast";
    case reserved:
      return "reserved";
  }
  std::unreachable();
}

bool is_internal_name(std::string_view name) {
  constexpr std::array suffixes{".arpa", ".corp",  ".home",        ".internal",  ".intranet",
                                ".lan",  ".local", ".localdomain", ".localhost", ".svc"};
  return !name.contains('.') ||
         std::ranges::any_of(suffixes, [&](const char* suffix) { return name.ends_with(suffix); });
}

}  // namespace sandkeep::egress
