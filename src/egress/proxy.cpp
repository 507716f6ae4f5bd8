#include "sandkeep/egress/proxy.hpp"

#include <netinet/tcp.h>

#include <set>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/client.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::size_t max_clients = 256;
constexpr std::chrono::seconds sweep_interval{15};
constexpr Duration pause_after_failed_accept{100};

}  // namespace

Fd listen_for_proxy_clients() {
  const Peer address(asio::ip::address_v4::loopback(), proxy_port);
  Fd socket = socket_for(address);
  check(socket.get(), "make a socket");
  // An earlier listener's connections may linger, and after a restore loopback may still be down.
  const int enabled = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
  ::setsockopt(socket.get(), IPPROTO_IP, IP_FREEBIND, &enabled, sizeof enabled);
  // Loopback has no congestion, and a host's default such as BBR would pace it with timers.
  constexpr std::string_view unpaced = "reno";
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
  const std::string subject = fmt::format("port {} for the sandbox's proxy", proxy_port);
  check(::bind(socket.get(), address.data(), address.size()), "listen on", subject);
  check(::listen(socket.get(), SOMAXCONN), "listen on", subject);
  return socket;
}

/// Shared by the proxy's tasks, which end a moment after the proxy does.
class Proxy::Server {
 public:
  Server(Fd listener, const Policy& policy, ProxyHooks hooks)
      : gateway_(policy, std::move(hooks)), listener_(event_loop(), listener.release()) {
    listener_.native_non_blocking(true);
  }

  void close() {
    gateway_.close();
    // Frees the port even while a child that is just starting has a copy of the descriptor.
    ::shutdown(listener_.native_handle(), SHUT_RDWR);
    listener_.close();
    for (const auto& client : clients_) client->abort();
    changed_.notify_all();
  }

  static Task<> accept(std::shared_ptr<Server> self) {
    while (true) {
      co_await self->listener_.async_wait(asio::posix::descriptor_base::wait_read,
                                          asio::as_tuple(asio::use_awaitable));
      if (self->gateway_.closed()) co_return;
      Fd socket(::accept4(self->listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket) {
        if (errno != EAGAIN) co_await sleep_for(pause_after_failed_accept);
      } else if (self->clients_.size() >= max_clients) {
        self->turn_away(socket);
      } else {
        const auto client = std::make_shared<Client>(self->gateway_);
        self->clients_.insert(client);
        self->changed_.notify_all();
        start(serve(self, client, std::move(socket)));
      }
    }
  }

  /// Ends idle connections. With none open, it costs no wake-ups.
  static Task<> sweep(std::shared_ptr<Server> self) {
    const auto closed = [&] { return self->gateway_.closed(); };
    while (!closed()) {
      co_await self->changed_.wait([&] { return closed() || !self->clients_.empty(); });
      co_await self->changed_.wait(closed, deadline_in(sweep_interval));
      for (const auto& client : self->clients_) {
        if (client->has_idled_too_long()) client->abort();
      }
    }
  }

 private:
  static Task<> serve(std::shared_ptr<Server> self, std::shared_ptr<Client> client, Fd socket) {
    const auto failure = co_await failure_of(client->serve(std::move(socket)));
    client->abort();
    self->clients_.erase(client);
    if (failure) self->gateway_.report("The sandbox's proxy failed: " + *failure);
  }

  void turn_away(const Fd& socket) const {
    const std::string message = fmt::format(
        "The proxy refused a connection, since a sandbox may have only {} open.", max_clients);
    const std::string response = error_response("503 Too many connections", message);
    ::send(socket.get(), response.data(), response.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    gateway_.report(message);
  }

  Gateway gateway_;
  asio::posix::stream_descriptor listener_;
  std::set<std::shared_ptr<Client>> clients_;
  Condition changed_;
};

Proxy::Proxy(Fd listener, const Policy& policy, ProxyHooks hooks)
    : server_(std::make_shared<Server>(std::move(listener), policy, std::move(hooks))) {
  start(Server::accept(server_));
  start(Server::sweep(server_));
}

Proxy::~Proxy() {
  server_->close();
}

}  // namespace sandkeep::egress
