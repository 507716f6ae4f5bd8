#include "sandkeep/transport/daemon.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include <boost/asio/signal_set.hpp>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/transport/daemon_socket.hpp"
#include "sandkeep/transport/service.hpp"

namespace sandkeep::transport {
namespace {

/// Empty if another daemon is serving. One that is starting or exiting is waited for.
Fd lock_state_folder(const fs::path& state_dir) {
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

/// The folders that hold sandboxes' files are closed one by one, since `state_dir` may be a folder
/// that has other uses.
void close_to_others(const fs::path& state_dir) {
  for (const char* name : {"containers", "outputs", "sandboxes", "trash", "records"}) {
    fs::create_directory(state_dir / name);
    fs::permissions(state_dir / name, fs::perms::owner_all);
  }
}

void raise_descriptor_limit() {
  constexpr rlim_t plenty = 65536;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, plenty);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Work that is under way belongs to agents and runc, and the next daemon takes it up just as after
/// a kill. So nothing is unwound.
[[noreturn]] void leave(const container::Runtime& runtime) {
  if (runtime.cgroups()) runtime.cgroups()->remove();
  sandbox::log_event("stopped");
  std::_Exit(0);
}

Task<> leave_after_reply(const container::Runtime& runtime) {
  co_await sleep_for(Duration(5));
  leave(runtime);
}

}  // namespace

void run_daemon(config::ConfigFile& config, const std::function<void()>& on_ready) {
  const fs::path state_dir = config.current()->state_dir;
  ::umask(022);
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  fs::create_directories(state_dir);
  const Fd lock = lock_state_folder(state_dir);
  if (!lock) {
    on_ready();
    return;
  }
  close_to_others(state_dir);
  sandbox::log_to(state_dir / "daemon.log");
  report_failures_to([](const std::exception& error) { sandbox::log_warning(error.what()); });

  const container::Runtime runtime(state_dir / "containers");
  runtime.acquire_privileges();
  sandbox::Records records(state_dir / "records/records.db");
  sandbox::Registry registry(config, records, runtime);
  const rpc::Handler service =
      make_service(registry, local_account(), [&] { start(leave_after_reply(runtime)); });
  asio::signal_set signals(event_loop(), SIGTERM, SIGINT);
  signals.async_wait([&](auto, int) { leave(runtime); });

  start(registry.keep_house());
  Fd listener = listen_for_clients(state_dir);
  sandbox::log_event("sandkeep " SANDKEEP_VERSION " started");
  on_ready();
  run_until_done(rpc::accept_each(std::move(listener), [&](Fd socket) {
    if (peer_of(socket).uid != ::geteuid()) return;
    start(rpc::serve(std::make_shared<FrameStream>(std::move(socket), daemon_limits), service));
  }));
}

}  // namespace sandkeep::transport
