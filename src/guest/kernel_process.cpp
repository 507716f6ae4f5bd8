#include "sandkeep/guest/kernel_process.hpp"

#include <fcntl.h>

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/process_table.hpp"

namespace sandkeep::guest {

std::shared_ptr<KernelProcess> KernelProcess::launch(Launcher& launcher, std::uint32_t hash_seed) {
  auto [ours, theirs] = make_socket_pair();
  fs::create_directories(layout::workspace);
  const Fd log = open_path(startup_log(), O_WRONLY | O_CREAT | O_TRUNC);
  const pid_t pid =
      spawn(launcher.limited({.arguments = {"env", fmt::format("PYTHONHASHSEED={}", hash_seed),
                                            "python3", "-P", layout::kernel},
                              .directory = layout::workspace,
                              .descriptors = {{1, log.get()}, {2, log.get()}, {3, theirs.get()}}}));
  return std::make_shared<KernelProcess>(launcher, pid, std::move(ours));
}

fs::path KernelProcess::startup_log() {
  return fs::path(layout::scratch) / "kernel.log";
}

KernelProcess::KernelProcess(Launcher& launcher, pid_t pid, Fd socket)
    : launcher_(launcher),
      pid_(pid),
      stream_(std::make_shared<FrameStream>(std::move(socket), FrameLimits{.body = 8 * mib})) {
  launcher_.on_exit(pid_, [fate = fate_, stream = stream_](int exit_code) {
    fate->exit_code = exit_code;
    fate->known.notify_all();
    // A child that the process forked may still hold the other end.
    stream->close();
  });
}

KernelProcess::~KernelProcess() {
  signal(SIGKILL);
  launcher_.on_exit(pid_, nullptr);
}

Task<Json> KernelProcess::ask(Json request, Fd attachment) {
  const Turnstile::Turn turn = co_await turns_.enter();
  stream_->send({std::move(request)}, attachment);
  attachment.close();
  Frame reply = co_await stream_->receive();
  if (const auto error = reply.body.find("error"); error != reply.body.end()) {
    throw Error(ErrorCode::failed, *error);
  }
  co_return std::move(reply.body);
}

Task<std::shared_ptr<KernelProcess>> KernelProcess::fork_standby() {
  auto [ours, theirs] = make_socket_pair();
  const Json reply = co_await ask({{"op", "standby"}}, std::move(theirs));
  const pid_t pid = reply.at("pid");
  if (pid <= 1) fail(ErrorCode::failed, "the kernel named no standby");
  set_oom_score(pid, standby_oom_score);
  has_threads_ = reply.at("threads");
  co_return std::make_shared<KernelProcess>(launcher_, pid, std::move(ours));
}

Task<std::optional<int>> KernelProcess::end() {
  signal(SIGKILL);
  // While its kernel lives a standby is not the agent's child, and its exit goes unreported.
  const auto dying = [&] {
    const std::string status = process_file(pid_, "status");
    return !status.empty() && (field_of(status, "PPid:") == 1 || !status.contains("(zombie)"));
  };
  while (!fate_->exit_code && dying()) {
    co_await fate_->known.wait([&] { return fate_->exit_code.has_value(); },
                               deadline_in(Duration(2)));
  }
  co_return fate_->exit_code;
}

void KernelProcess::signal(int number) const {
  if (!fate_->exit_code) ::kill(pid_, number);
}

}  // namespace sandkeep::guest
