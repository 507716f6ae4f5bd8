#include "sandkeep/egress/gateway.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::chrono::seconds tunnel_timeout{60};

std::vector<Address> loopback_addresses(std::string_view host) {
  const auto address = literal_address(host);
  if (address && address->is_loopback()) return {*address};
  return {asio::ip::address_v4::loopback(), asio::ip::address_v6::loopback()};
}

Task<> follow_route(Stream& server, const Route& route) {
  std::optional<std::string> failure;
  for (const Peer& peer : route.peers) {
    failure = co_await server.connect(socket_for(peer), peer);
    if (!failure) co_return;
  }
  route.fail_to_connect(failure.value());
}

Task<> ask_for_tunnel(Stream& server, const Route& route) {
  co_await server.write(tunnel_request(route.destination, route.via.value()));
  const auto answer = co_await server.read_head(deadline_in(tunnel_timeout));
  if (!answer) route.fail_to_connect("it closed the connection");
  check_tunnel_answer(*answer, route.destination);
}

}  // namespace

Task<std::optional<UpstreamServer>> Gateway::connect(Stream& server, Endpoint destination,
                                                     Traffic traffic) {
  if (is_loopback_host(destination.host) && !rules_.lists(destination)) {
    co_await connect_inside(server, destination);
    co_return std::nullopt;
  }
  const Route route = co_await look_up(destination, traffic);
  co_await follow_route(server, route);
  if (!route.via || traffic == Traffic::plain_http) co_return route.via;
  co_await ask_for_tunnel(server, route);
  co_return std::nullopt;
}

Task<> Gateway::connect_inside(Stream& server, Endpoint destination) {
  if (destination.port == proxy_port) {
    fail(ErrorCode::invalid, "{} is the sandbox's proxy itself.", destination.text());
  }
  for (const Address& address : loopback_addresses(destination.host)) {
    require_open();
    const Endpoint inner{address.to_string(), destination.port};
    if (Fd socket = co_await hooks_.dial_inside(inner)) co_return server.adopt(std::move(socket));
  }
  rules_.refuse(destination,
                "nothing in the sandbox listens there (yet), and the host's port is not allowed");
}

Task<Route> Gateway::look_up(Endpoint destination, Traffic traffic) {
  require_open();
  rules_.check_name(destination);  // Spares a refusal the thread.
  const Upstream upstream = hooks_.upstream();
  // A thread for each lookup, so that a slow one delays no other. The limit on clients bounds them.
  co_return co_await off_loop([&] { return find_route(destination, traffic, rules_, upstream); });
}

void Gateway::report(std::string sentence) const {
  if (!closed_) hooks_.on_refusal(std::move(sentence));
}

void Gateway::require_open() const {
  if (closed_) fail(ErrorCode::disconnected, "The proxy has stopped.");
}

}  // namespace sandkeep::egress
