#include "sandkeep/transport/state_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/transport/daemon_socket.hpp"

namespace sandkeep::transport {
namespace {

Task<> await_hand_over(Fd socket, Deadline deadline) try {
  const auto daemon = rpc::Client::over(std::move(socket), daemon_limits);
  co_await daemon->call(hand_over_operation, {}, deadline);
} catch (const Error& error) {
  if (error.code() != ErrorCode::disconnected) throw;
}

}  // namespace

Fd lock_state_folder(const fs::path& state_dir) {
  ::umask(022);
  fs::create_directories(state_dir);
  if (dial_daemon(state_dir)) return {};
  Fd lock = open_path(state_dir / "daemon.pid", O_RDWR | O_CREAT, 0600);
  for (const Deadline deadline = deadline_in(std::chrono::seconds(20));
       ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) fail_with_errno(errno, "lock", state_dir.native());
    if (dial_daemon(state_dir)) return {};
    if (Deadline::clock::now() > deadline) {
      fail(ErrorCode::unavailable, "another daemon holds {} but does not answer",
           state_dir.native());
    }
    std::this_thread::sleep_for(Duration(5));
  }
  check(::ftruncate(lock.get(), 0), "write daemon.pid");
  ::dprintf(lock.get(), "%d\n", ::getpid());
  return lock;
}

Fd take_over_state_folder(const fs::path& state_dir) {
  // A client may start another daemon in the moment between the two.
  for (const Deadline deadline = deadline_in(std::chrono::seconds(30));
       Deadline::clock::now() < deadline;) {
    if (Fd lock = lock_state_folder(state_dir)) return lock;
    if (Fd socket = dial_daemon(state_dir)) {
      run_until_done(await_hand_over(std::move(socket), deadline));
    }
  }
  fail(ErrorCode::unavailable, "the daemon that serves {} does not hand over", state_dir.native());
}

}  // namespace sandkeep::transport
