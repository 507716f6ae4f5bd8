#include "sandkeep/egress/route.hpp"

#include <ifaddrs.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include <boost/asio/io_context.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/proxy_exception.hpp"

namespace sandkeep::egress {
namespace {

using boost::asio::ip::tcp;

constexpr std::size_t max_peers = 4;

std::vector<Address> own_addresses() {
  ifaddrs* first = nullptr;
  check(::getifaddrs(&first), "list the host's addresses");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  std::vector<Address> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if (family != AF_INET && family != AF_INET6) continue;
    Peer peer(family == AF_INET ? tcp::v4() : tcp::v6(), 0);
    std::memcpy(peer.data(), entry->ifa_addr, peer.size());
    addresses.push_back(peer.address());
  }
  return addresses;
}

/// The destination's addresses, all of them allowed; none if the host cannot resolve it.
std::vector<Peer> resolve_checked(const Endpoint& destination, const Rules& rules,
                                  const Upstream& upstream) {
  std::vector<Peer> peers = resolve(destination.host, destination.port);
  if (rules.lists(destination)) return peers;
  const std::vector<Address> own = own_addresses();
  for (const Peer& peer : peers) {
    rules.check_address(destination, peer.address(), own);
    const Endpoint reached{unmapped(peer.address()).to_string(), destination.port};
    for (const std::string& network : upstream.private_networks) {
      if (!ProxyException::parse(network).value().covers(reached) || rules.lists(reached)) continue;
      rules.refuse(destination, fmt::format("it has the private address {}", reached.host));
    }
  }
  return peers;
}

}  // namespace

std::vector<Peer> resolve(const std::string& host, std::uint16_t port) {
  boost::asio::io_context context;
  boost::system::error_code unresolved;
  std::vector<Peer> peers;
  for (const auto& result : tcp::resolver(context).resolve(
           host, std::to_string(port), tcp::resolver::numeric_service, unresolved)) {
    peers.push_back(result.endpoint());
  }
  // A missing IPv4 route fails at once, whereas a broken IPv6 one commonly hangs.
  std::ranges::partition(peers, [](const Peer& peer) { return peer.address().is_v4(); });
  return peers;
}

void Route::fail_to_connect(std::string_view reason) const {
  fail(ErrorCode::unavailable, "Cannot connect to {}{}: {}.", via ? "the upstream proxy for " : "",
       destination.text(), reason);
}

Route find_route(const Endpoint& destination, Traffic traffic, const Rules& rules,
                 const Upstream& upstream) {
  rules.check_name(destination);
  Route route{.destination = destination};
  if (const UpstreamServer* server = upstream.server_for(destination, traffic)) {
    // Behind a company's proxy, often only that proxy can resolve public names. It then has the
    // last word on the address, but is never asked for a name that can only be internal.
    if (!rules.lists(destination) && resolve_checked(destination, rules, upstream).empty() &&
        is_internal_name(destination.host)) {
      rules.refuse(destination, "it is an internal name");
    }
    route.via = *server;
    route.peers = resolve(server->host, server->port);
  } else {
    route.peers = resolve_checked(destination, rules, upstream);
  }
  if (route.peers.empty()) route.fail_to_connect("its name does not resolve");
  if (route.peers.size() > max_peers) route.peers.resize(max_peers);
  return route;
}

Fd socket_for(const Peer& peer) {
  return Fd(::socket(peer.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
}

}  // namespace sandkeep::egress
