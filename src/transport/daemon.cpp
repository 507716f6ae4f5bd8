#include "sandkeep/transport/daemon.hpp"

#include <sys/resource.h>

#include <csignal>

#include <boost/asio/signal_set.hpp>

#include "sandkeep/accounts/configured_tokens.hpp"
#include "sandkeep/backup/keeper.hpp"
#include "sandkeep/backup/recovery.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/sockets.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/tools/connector_calls.hpp"
#include "sandkeep/tools/exporting.hpp"
#include "sandkeep/transport/daemon_socket.hpp"
#include "sandkeep/transport/http_service.hpp"
#include "sandkeep/transport/members.hpp"
#include "sandkeep/transport/membership.hpp"
#include "sandkeep/transport/service.hpp"
#include "sandkeep/transport/state_lock.hpp"
#include "sandkeep/transport/stopping.hpp"

namespace sandkeep::transport {
namespace {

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

/// Readies the process. It must come before any thread, or the user namespace cannot be entered.
container::Runtime settle_in(const fs::path& state_dir) {
  raise_descriptor_limit();
  close_to_others(state_dir);
  sandbox::log_to(state_dir / "daemon.log");
  report_failures_to([](const std::exception& error) { sandbox::log_warning(error.what()); });
  container::Runtime runtime(state_dir / "containers");
  runtime.acquire_privileges();
  return runtime;
}

/// Only the holder of the state folder's lock makes one, and it never returns from `run`.
class Daemon {
 public:
  explicit Daemon(config::ConfigFile& config)
      : config_(config),
        runtime_(settle_in(config.current()->state_dir)),
        records_(config.current()->state_dir / "records/records.db"),
        peers_(config),
        registry_(config, records_, runtime_, peers_),
        directory_(registry_) {
    signals_.async_wait([this](auto, int) { start(heed_signal()); });
    backup::keep_copies(registry_);
    tools::install_connectors(directory_);
    registry_.host().write_export = tools::export_sandbox;
    start(registry_.keep_house());
    join_replicas(directory_);
    socket_ = listen_for_clients(*config.current());
    sandbox::log_event("sandkeep " SANDKEEP_VERSION " started");
  }

  Task<> serve_http(web::Listener listener, std::optional<Duration> drain, Announcer on_ready) {
    drain_ = drain;
    co_await directory_.ledger().first_round();
    std::string token;
    if (config_.current()->accounts.tokens.empty() && peers_.self() == cluster::keeper &&
        !directory_.tokens().any_made(local_account())) {
      token = co_await directory_.create_token(local_account(), {.label = "first"});
      co_await directory_.ledger().spread();
    }
    const std::string public_url = config_.current()->serving.public_url;
    directory_.set_public_url(public_url.empty() ? listener.url : public_url);
    sandbox::log_event("listening on " + listener.url);
    http_.emplace(directory_, std::move(listener));
    on_ready(token);
  }

  void run() {
    run_until_done(rpc::accept_each(std::move(socket_),
                                    [this](Fd socket) { start(attend(std::move(socket))); }));
  }

 private:
  Task<> attend(Fd socket) {
    const uid_t peer = peer_of(socket).uid;
    if (peer == ::geteuid()) {
      co_await rpc::serve(std::make_shared<FrameStream>(std::move(socket), daemon_limits),
                          co_await handler_for(peer));
    } else {
      co_await members_.serve(peer, std::make_shared<FrameStream>(std::move(socket), member_limits),
                              handler_for(peer));
    }
  }

  Task<rpc::Handler> handler_for(uid_t peer) {
    rpc::Handler service = co_await make_service(directory_, peer, [this] { start(leave()); });
    co_return std::bind_front(&Daemon::answer, this, peer, std::move(service));
  }

  Task<Frame> answer(uid_t peer, rpc::Handler service, std::string operation, Frame request,
                     std::shared_ptr<rpc::Exchange> exchange) {
    if (operation == hand_over_operation && peer == ::geteuid()) co_await hand_over();
    const std::shared_ptr<int> open_call = open_calls_;
    co_return co_await service(std::move(operation), std::move(request), std::move(exchange));
  }

  Task<> hand_over() {
    if (http_ && !http_->stopping()) {
      fail(ErrorCode::invalid, "`sandkeep serve` is already running as process {}, at {}",
           ::getpid(), directory_.public_url());
    }
    // Quick calls get to end. The caller of a long step is told where its result will be.
    const Deadline deadline = deadline_in(std::chrono::seconds(2));
    while (open_calls_.use_count() > 1 && Deadline::clock::now() < deadline) {
      co_await sleep_for(Duration(5));
    }
    co_await leave();
  }

  Task<> heed_signal() {
    if (drain_) {
      if (http_) http_->refuse_requests();
      peers_.refuse_calls();
      if (const auto failure = co_await failure_of(put_all_away(registry_, *drain_))) {
        sandbox::log_warning(*failure);
      }
    }
    co_await leave();
  }

  /// Work that is under way belongs to agents and runc, and the next daemon takes it up just as
  /// after a kill. So nothing is unwound.
  Task<> leave() {
    peers_.refuse_calls();
    const Deadline deadline = deadline_in(std::chrono::seconds(2));
    if (http_) co_await http_->stop();
    co_await peers_.await_open_calls(deadline);
    co_await registry_.drop_spares();
    co_await sleep_for(Duration(5));  // For the last replies to go out.
    if (runtime_.cgroups()) runtime_.cgroups()->remove();
    sandbox::log_event("stopped");
    std::_Exit(0);
  }

  config::ConfigFile& config_;
  container::Runtime runtime_;
  sandbox::Records records_;
  cluster::Peers peers_;
  sandbox::Registry registry_;
  accounts::Directory directory_;
  asio::signal_set signals_{event_loop(), SIGTERM, SIGINT};
  Fd socket_;
  Members members_{config_};
  std::optional<HttpService> http_;
  std::optional<Duration> drain_;
  /// Each open call on the socket holds a copy.
  std::shared_ptr<int> open_calls_ = std::make_shared<int>();
};

}  // namespace

void run_daemon(config::ConfigFile& config, const std::function<void()>& on_ready) {
  std::signal(SIGPIPE, SIG_IGN);
  backup::restore_if_empty(*config.current());
  const Fd lock = lock_state_folder(config.current()->state_dir);
  if (!lock) {
    on_ready();
    return;
  }
  Daemon daemon(config);
  on_ready();
  daemon.run();
}

void run_server(config::ConfigFile& config, web::Listener listener, std::optional<Duration> drain,
                const Announcer& on_ready) {
  std::signal(SIGPIPE, SIG_IGN);
  accounts::verify_configured_tokens(config.current()->accounts);
  const Fd lock = take_over_state_folder(config.current()->state_dir);
  Daemon daemon(config);
  run_until_done(daemon.serve_http(std::move(listener), drain, on_ready));
  daemon.run();
}

}  // namespace sandkeep::transport
