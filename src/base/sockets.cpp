#include "sandkeep/base/sockets.hpp"

#include <sys/un.h>

#include <cstddef>

#include "sandkeep/base/error.hpp"

namespace sandkeep {
namespace {

class UnixAddress {
 public:
  explicit UnixAddress(std::string_view address)
      : length_(offsetof(sockaddr_un, sun_path) + address.size()) {
    if (address.size() >= sizeof address_.sun_path) fail_with_errno(ENAMETOOLONG, "use", address);
    address.copy(address_.sun_path, address.size());
    if (address.starts_with('@')) address_.sun_path[0] = '\0';
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t length() const { return length_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t length_;
};

Fd unix_socket(int type = SOCK_STREAM) {
  return Fd(check(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
}

}  // namespace

Fd listen_on(std::string_view address) {
  Fd socket = unix_socket();
  const UnixAddress name(address);
  check(::bind(socket.get(), name.get(), name.length()), "listen on", address);
  check(::listen(socket.get(), SOMAXCONN), "listen on", address);
  return socket;
}

Fd open_letterbox(std::string_view address) {
  Fd socket = unix_socket(SOCK_DGRAM);
  const UnixAddress name(address);
  check(::bind(socket.get(), name.get(), name.length()), "receive at", address);
  check(::shutdown(socket.get(), SHUT_WR), "receive at", address);
  return socket;
}

Fd connect_to(std::string_view address, int type) {
  Fd socket = unix_socket(type);
  const UnixAddress name(address);
  if (::connect(socket.get(), name.get(), name.length()) == 0) return socket;
  if (errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN) return {};
  fail_with_errno(errno, "connect to", address);
}

ucred peer_of(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a peer");
  return peer;
}

}  // namespace sandkeep
