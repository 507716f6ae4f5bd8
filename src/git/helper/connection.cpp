#include "sandkeep/git/helper/connection.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/http_head.hpp"

namespace sandkeep::git {
namespace {

using std::chrono::milliseconds;

void set_socket_option(const Fd& socket, int level, int option, const auto& value) {
  if (::setsockopt(socket.get(), level, option, &value, sizeof value) != 0) {
    fail(ErrorCode::unavailable, "Cannot set up a socket: {}.", transport_reason());
  }
}

/// On Linux the send timeout also bounds `connect`.
void set_socket_timeout(const Fd& socket, milliseconds timeout) {
  const timeval limit{.tv_sec = timeout.count() / 1000, .tv_usec = timeout.count() % 1000 * 1000};
  set_socket_option(socket, SOL_SOCKET, SO_RCVTIMEO, limit);
  set_socket_option(socket, SOL_SOCKET, SO_SNDTIMEO, limit);
}

Fd connect_along(const egress::Route& route, milliseconds stall_timeout) {
  std::string reason;
  for (const egress::Peer& peer : route.peers) {
    if (Fd socket = egress::socket_for(peer)) {
      set_socket_timeout(socket, std::min<milliseconds>(egress::connect_timeout, stall_timeout));
      if (::connect(socket.get(), peer.data(), static_cast<socklen_t>(peer.size())) == 0) {
        set_socket_timeout(socket, stall_timeout);
        // libgit2 writes a request's head and body apart, which Nagle's rule would delay.
        set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        return socket;
      }
    }
    reason = transport_reason();
  }
  route.fail_to_connect(reason);
}

/// libgit2 uses no proxy for plain http, so its requests are readdressed here. It writes each head
/// in one piece, and its bodies start with a hexadecimal length, never with a method.
std::string addressed_to_proxy(std::string_view data, const egress::Route& route) {
  std::string text(data);
  if (text.starts_with("GET /") || text.starts_with("POST /")) {
    text.insert(text.find('\n') + 1, route.via.value().authorization_line());
    text.insert(text.find('/'), egress::plain_origin(route.destination));
  }
  return text;
}

}  // namespace

Connection::Connection(egress::Route route, Scheme scheme, TlsClient& tls,
                       milliseconds stall_timeout)
    : route_(std::move(route)), socket_(connect_along(route_, stall_timeout)) {
  if (scheme == Scheme::http) return;
  if (route_.via) open_tunnel();
  session_ = tls.start(socket_.get(), route_.destination);
}

void Connection::open_tunnel() {
  send_plain(egress::tunnel_request(route_.destination, route_.via.value()));
  std::string answer;
  // A byte at a time, since what follows the head belongs to TLS.
  while (!answer.ends_with(egress::end_of_head) && answer.size() < egress::max_head_bytes) {
    char byte = 0;
    if (read({&byte, 1}) == 0) route_.fail_to_connect("it closed the connection");
    answer += byte;
  }
  egress::check_tunnel_answer(answer, route_.destination);
}

std::size_t Connection::read(std::span<char> buffer) {
  errno = 0;
  if (session_) {
    std::size_t count = 0;
    if (SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &count) != 1 &&
        SSL_get_error(session_.get(), 0) != SSL_ERROR_ZERO_RETURN) {
      throw_broken();
    }
    return count;
  }
  const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count < 0) throw_broken();
  return static_cast<std::size_t>(count);
}

std::size_t Connection::write(std::string_view data) {
  errno = 0;
  if (session_) {
    std::size_t count = 0;
    if (SSL_write_ex(session_.get(), data.data(), data.size(), &count) != 1) throw_broken();
    return count;
  }
  if (route_.via) {
    send_plain(addressed_to_proxy(data, route_));
  } else {
    send_plain(data);
  }
  return data.size();
}

void Connection::send_plain(std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::send(socket_.get(), data.data(), data.size(), 0);
    if (count < 0) throw_broken();
    data.remove_prefix(count);
  }
}

void Connection::throw_broken() const {
  fail(ErrorCode::unavailable, "The connection to {} failed: {}. Try again.",
       route_.destination.text(), transport_reason());
}

}  // namespace sandkeep::git
