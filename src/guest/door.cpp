#include "sandkeep/guest/door.hpp"

#include <map>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/parcels.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/guest/relay.hpp"

namespace sandkeep::guest {
namespace {

using asio::ip::tcp;

Task<Parcel> next_parcel(int socket) {
  for (;;) {
    if (std::optional<Parcel> parcel = receive_parcel(socket)) co_return std::move(*parcel);
    co_await readable(socket);
  }
}

bool send_one_byte(const Fd& socket) {
  return send_parcel(socket.get(), ".", {}, {}) > 0;
}

/// Asio's own would be inherited by any program that is being started.
Fd tcp_socket_for(const tcp::endpoint& address) {
  return Fd(
      check(::socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
            "make a socket"));
}

tcp::endpoint tcp_address_of(const Knock& knock) {
  return {asio::ip::make_address(knock.host), knock.port};
}

Fd listen_as_asked(const Knock& knock) {
  if (knock.port == 0) return listen_on(knock.host);
  const tcp::endpoint address = tcp_address_of(knock);
  tcp::acceptor listener(event_loop(), address.protocol(), tcp_socket_for(address).release());
  listener.set_option(tcp::acceptor::reuse_address(true));
  listener.set_option(tcp::no_delay(true));
  listener.bind(address);
  listener.listen();
  return Fd(listener.release());
}

Task<> dial_for_daemon(Knock knock, Fd outside) {
  const tcp::endpoint address = tcp_address_of(knock);
  tcp::socket server(event_loop(), address.protocol(), tcp_socket_for(address).release());
  server.set_option(tcp::no_delay(true));
  const auto [refused] =
      co_await server.async_connect(address, asio::as_tuple(asio::use_awaitable));
  if (!refused && send_one_byte(outside)) start_relay(Fd(server.release()), std::move(outside));
}

/// Listens in the daemon's stead. It takes one client at a time, so that the daemon's limits keep
/// the rest in the queue.
class Outpost {
 public:
  Outpost(Fd listener, Fd line)
      : listener_(event_loop(), listener.release()), line_(std::move(line)) {}

  void close() {
    listener_.close();
    client_.close();
    client_gone_.notify_all();
  }

  static Task<> announce_clients(std::shared_ptr<Outpost> self) {
    while (self->listener_.is_open()) {
      self->client_ =
          Fd(::accept4(self->listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      if (self->client_) {
        send_one_byte(self->line_);
        co_await self->client_gone_.wait([&] { return !self->client_; });
      } else if (errno == EAGAIN) {
        co_await self->listener_.async_wait(asio::posix::descriptor_base::wait_read,
                                            asio::as_tuple(asio::use_awaitable));
      } else {
        co_await sleep_for(Duration(100));  // Out of descriptors; the client stays in the queue.
      }
    }
  }

  static Task<> join_clients(std::shared_ptr<Outpost> self) {
    for (;;) {
      Parcel parcel = co_await next_parcel(self->line_.get());
      if (!parcel.attachment || !self->client_) break;
      start_relay(std::move(self->client_), std::move(parcel.attachment));
      self->client_gone_.notify_all();
    }
    self->close();
  }

 private:
  asio::posix::stream_descriptor listener_;
  Fd line_;
  Fd client_;
  Condition client_gone_;
};

void open_outpost(std::weak_ptr<Outpost>& place, const Knock& knock, Fd line) try {
  // A new daemon can knock before the last one's end has been noticed.
  if (const std::shared_ptr<Outpost> earlier = place.lock()) earlier->close();
  const auto outpost = std::make_shared<Outpost>(listen_as_asked(knock), std::move(line));
  place = outpost;
  start(Outpost::announce_clients(outpost));
  start(Outpost::join_clients(outpost));
} catch (const std::exception& error) {
  // A step took the address while no daemon ran, which must not keep one from its variables.
  fmt::print(stderr, "{}\n", error.what());
}

}  // namespace

bool has_door() {
  struct stat input{};
  return ::fstat(STDIN_FILENO, &input) == 0 && S_ISSOCK(input.st_mode);
}

Task<> keep_door(std::function<void(Fd)> attend) {
  std::map<std::pair<std::string, std::uint16_t>, std::weak_ptr<Outpost>> outposts;
  for (;;) {
    auto [label, socket] = co_await next_parcel(STDIN_FILENO);
    if (!socket) continue;
    const Knock knock = parse_json(label);
    switch (knock.purpose) {
      case Purpose::talk:
        attend(std::move(socket));
        break;
      case Purpose::listen:
        open_outpost(outposts[{knock.host, knock.port}], knock, std::move(socket));
        break;
      case Purpose::dial:
        start(dial_for_daemon(knock, std::move(socket)));
        break;
    }
  }
}

}  // namespace sandkeep::guest
