#include "sandkeep/web/listener.hpp"

#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::web {
namespace {

asio::ip::tcp::endpoint parse_listen_address(const std::string& address) {
  const bool any_port = address.ends_with(":0");
  const auto place =
      egress::parse_authority(address.substr(0, address.size() - (any_port ? 2 : 0)));
  boost::system::error_code error;
  if (place && place->port.has_value() != any_port) {
    const auto host =
        asio::ip::make_address(place->host == "localhost" ? "127.0.0.1" : place->host, error);
    if (!error) return {host, place->port.value_or(0)};
  }
  fail(ErrorCode::invalid,
       "cannot listen on `{}`: give an IP address and a port, such as 127.0.0.1:8420 or [::]:8420",
       address);
}

}  // namespace

Listener::Listener(const std::string& address, const config::Serving& serving) {
  if (!serving.certificate.empty()) certificate.emplace(serving.certificate, serving.key);
  asio::ip::tcp::endpoint place = parse_listen_address(address);
  socket =
      Fd(check(::socket(place.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
               "listen on", address));
  constexpr int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  auto size = static_cast<socklen_t>(place.size());
  check(::bind(socket.get(), place.data(), size), "listen on", address);
  check(::listen(socket.get(), SOMAXCONN), "listen on", address);
  check(::getsockname(socket.get(), place.data(), &size), "listen on", address);

  const asio::ip::address host = place.address();
  const egress::Authority reached{host.is_unspecified() ? asio::ip::host_name() : host.to_string(),
                                  place.port()};
  url = fmt::format("{}://{}", certificate ? "https" : "http", reached.text());
  loopback = host.is_loopback();
}

}  // namespace sandkeep::web
