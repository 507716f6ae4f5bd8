#include "sandkeep/transport/daemon_link.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/transport/daemon_socket.hpp"

namespace sandkeep::transport {

Task<Frame> DaemonLink::call(std::string operation, Frame request, rpc::Observer* observer) {
  if (!client_ || !client_->connected() || connecting_.occupied()) co_await connect();
  co_return co_await client_->call(std::move(operation), std::move(request), never, observer);
}

Task<> DaemonLink::connect() {
  const Turnstile::Turn turn = co_await connecting_.enter();
  if (client_ && client_->connected()) co_return;
  const std::shared_ptr<const config::Config> config = config_.current();
  const fs::path& state_dir = config->state_dir;
  Fd socket = is_guest_of(*config) ? dial_system_daemon(*config) : dial_daemon(state_dir);
  if (!socket) {
    Command command{.arguments = config_.as_options(), .directory = "/"};
    command.arguments.insert(command.arguments.begin(), {own_program(), "daemon", "--detach"});
    const auto failure =
        co_await failure_of(off_loop([&] { run_checked(command, std::chrono::minutes(1)); }));
    if (failure) {
      fail(ErrorCode::failed, "The daemon cannot start; `sandkeep doctor` checks the host. {}",
           *failure);
    }
    socket = dial_daemon(state_dir);
  }
  if (!socket)
    fail(ErrorCode::unavailable, "The daemon does not answer; see {}/daemon.log.",
         state_dir.native());
  client_ = rpc::Client::over(std::move(socket), daemon_limits);
}

}  // namespace sandkeep::transport
