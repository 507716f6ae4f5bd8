#include "sandkeep/transport/daemon_socket.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/sockets.hpp"

namespace sandkeep::transport {
namespace {

/// By way of a descriptor, since a socket's path may have only 107 bytes.
fs::path socket_in(const Fd& state_dir) {
  return path_of(state_dir) / "daemon.sock";
}

}  // namespace

Fd listen_for_clients(const fs::path& state_dir) {
  const Fd folder = open_path(state_dir, O_PATH);
  fs::remove(socket_in(folder));
  Fd listener = listen_on(socket_in(folder).native());
  fs::permissions(socket_in(folder), fs::perms::owner_read | fs::perms::owner_write);
  return listener;
}

Fd dial_daemon(const fs::path& state_dir) {
  if (!fs::exists(state_dir)) return {};
  const Fd folder = open_path(state_dir, O_PATH);
  if (stat_of(folder).st_uid != ::geteuid()) {
    fail(ErrorCode::invalid, "state_dir {} belongs to another user", state_dir.native());
  }
  return connect_to(socket_in(folder).native());
}

}  // namespace sandkeep::transport
