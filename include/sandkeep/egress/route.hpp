#pragma once

// The way to a destination, shared by the proxy and the git helper.

#include <chrono>
#include <optional>
#include <vector>

#include <boost/asio/ip/tcp.hpp>

#include "sandkeep/base/fd.hpp"
#include "sandkeep/egress/rules.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::egress {

using Peer = boost::asio::ip::tcp::endpoint;

/// For each address. Short, so that a dead one leaves time for the next.
inline constexpr std::chrono::seconds connect_timeout{10};

struct Route {
  Endpoint destination;
  /// The addresses to try, in order. Connect to these: a second lookup may give another answer.
  std::vector<Peer> peers;
  /// Set if the peers are this proxy's, not the destination's.
  std::optional<UpstreamServer> via;

  /// Throws the Error for when no peer answers.
  [[noreturn]] void fail_to_connect(std::string_view reason) const;
};

/// Empty if `host` has no address. Blocks.
std::vector<Peer> resolve(const std::string& host, std::uint16_t port);

/// Blocks while it resolves names. Throws Error if the rules refuse, or a name has no address.
Route find_route(const Endpoint& destination, Traffic traffic, const Rules& rules,
                 const Upstream& upstream);

/// An unconnected socket of the peer's family; empty, with errno set, if the host has none.
Fd socket_for(const Peer& peer);

}  // namespace sandkeep::egress
