#include "sandkeep/transport/daemon_socket.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/config/system_daemon.hpp"

namespace sandkeep::transport {
namespace {

/// By way of a descriptor, since a socket's path may have only 107 bytes.
fs::path socket_in(const Fd& state_dir) {
  return path_of(state_dir) / "daemon.sock";
}

}  // namespace

Fd listen_for_clients(const config::Config& config) {
  // In its user namespace, an ordinary user's daemon cannot tell other users apart.
  if (is_guest_of(config)) fail(ErrorCode::invalid, "only root's daemon can have a socket_group");
  const Fd folder = open_path(config.state_dir, O_PATH);
  fs::remove(socket_in(folder));
  Fd listener = listen_on(socket_in(folder).native());
  fs::permissions(socket_in(folder), fs::perms::owner_read | fs::perms::owner_write);
  if (const std::string& name = config.accounts.socket_group; !name.empty()) {
    const std::optional<gid_t> group = config::find_group(name);
    if (!group) fail(ErrorCode::invalid, "socket_group: this host has no group `{}`", name);
    check(::chown(socket_in(folder).c_str(), -1, *group), "give the socket to", name);
    fs::permissions(socket_in(folder), fs::perms::group_read | fs::perms::group_write,
                    fs::perm_options::add);
  }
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

bool is_guest_of(const config::Config& config) {
  return !config.accounts.socket_group.empty() && ::geteuid() != 0;
}

Fd dial_system_daemon(const config::Config& config) {
  Fd socket;
  try {
    socket = connect_to(socket_in(open_path(config.state_dir, O_PATH)).native());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) {
      fail(ErrorCode::denied,
           "The system daemon in {} is closed to this user. It is for the group `{}`, and must "
           "have started since that was set.",
           config.state_dir.native(), config.accounts.socket_group);
    }
  }
  if (!socket || peer_of(socket).uid != 0) {
    fail(ErrorCode::unavailable,
         "The system daemon is not running; sandboxes are kept meanwhile. Its operator starts it "
         "as root, with `sandkeep serve` or `sandkeep daemon`.");
  }
  return socket;
}

}  // namespace sandkeep::transport
