#include "sandkeep/git/helper/connection.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {
namespace {

using boost::asio::ip::tcp;
using std::chrono::milliseconds;

/// Short, so that a dead IPv6 route leaves time for the host's next address.
constexpr milliseconds connect_timeout = std::chrono::seconds{10};

tcp::resolver::results_type resolve_endpoint(const egress::Endpoint& endpoint) {
  boost::asio::io_context context;
  boost::system::error_code error;
  auto results = tcp::resolver{context}.resolve(endpoint.host, std::to_string(endpoint.port),
                                                tcp::resolver::numeric_service, error);
  if (error) fail(ErrorCode::unavailable, "Cannot resolve {}: {}.", endpoint.host, error.message());
  return results;
}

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

Fd connect_checked(const Origin& origin, const AccessPolicy& policy, milliseconds stall_timeout) {
  policy.check_origin(origin);
  std::string reason = "it has no address";
  for (const auto& result : resolve_endpoint(origin.endpoint)) {
    const tcp::endpoint peer = result.endpoint();
    policy.check_address(origin, peer.address());

    Fd socket{::socket(peer.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (socket) {
      set_socket_timeout(socket, std::min(connect_timeout, stall_timeout));
      if (::connect(socket.get(), peer.data(), static_cast<socklen_t>(peer.size())) == 0) {
        set_socket_timeout(socket, stall_timeout);
        // libgit2 writes a request's head and body apart, which Nagle's rule would delay.
        set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
        return socket;
      }
    }
    reason = transport_reason();
  }
  fail(ErrorCode::unavailable, "Cannot connect to {}: {}.", origin.endpoint.text(), reason);
}

}  // namespace

Connection::Connection(const Origin& origin, const AccessPolicy& policy, TlsClient& tls,
                       milliseconds stall_timeout)
    : endpoint_(origin.endpoint), socket_(connect_checked(origin, policy, stall_timeout)) {
  if (origin.scheme == Scheme::https) session_ = tls.start(socket_.get(), endpoint_);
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
  const ssize_t count = ::send(socket_.get(), data.data(), data.size(), 0);
  if (count < 0) throw_broken();
  return static_cast<std::size_t>(count);
}

void Connection::throw_broken() const {
  fail(ErrorCode::unavailable, "The connection to {} failed: {}. Try again.", endpoint_.text(),
       transport_reason());
}

}  // namespace sandkeep::git
