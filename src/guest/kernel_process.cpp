#include "sandkeep/guest/kernel_process.hpp"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/process_context.hpp"
#include "sandkeep/guest/process_table.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

Task<std::optional<Json>> answer_of(std::shared_ptr<KernelProcess> process, std::string operation) {
  try {
    co_return co_await process->ask({{"op", operation}});
  } catch (const std::exception&) {
    co_return std::nullopt;
  }
}

std::filesystem::path startup_log() {
  return fs::path(layout::scratch) / "kernel.log";
}

/// Masks the parts of a reply that quote the user's exceptions, paths and threads.
void mask_explanations(Json& reply) {
  const auto mask = [](Json& text) { text = masked(text); };
  if (reply.contains("error")) mask(reply["error"]);
  if (reply.contains("holds")) std::ranges::for_each(reply["holds"], mask);
  for (const char* list : {"lost", "unsaved"}) {
    if (!reply.contains(list)) continue;
    for (Json& variable : reply[list]) mask(variable.at("reason"));
  }
}

}  // namespace

std::shared_ptr<KernelProcess> KernelProcess::launch(Launcher& launcher, std::uint32_t hash_seed) {
  auto [ours, theirs] = make_socket_pair();
  fs::create_directories(layout::workspace);
  const Fd log = open_path(startup_log(), O_WRONLY | O_CREAT | O_TRUNC);
  ProcessContext context = prepared_context();
  context.variables["PYTHONHASHSEED"] = std::to_string(hash_seed);
  const std::string python =
      context.variables.try_emplace("SANDKEEP_PYTHON", find_program("python3").value_or("python3"))
          .first->second;
  const pid_t pid = spawn(launcher.limited(
      {.arguments = {python, "-P", layout::kernel},
       .environment = context.environment(),
       .directory = fs::is_directory(context.directory) ? context.directory : layout::workspace,
       .descriptors = {{1, log.get()}, {2, log.get()}, {3, theirs.get()}}}));
  return std::make_shared<KernelProcess>(launcher, pid, std::move(ours));
}

std::string KernelProcess::startup_messages() {
  return std::string(utf8_suffix(masked(try_read_file(startup_log()).value_or("")), 2000));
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
  // Freeing its pages takes milliseconds, which the next step should not have to share. But on a
  // busy host an idle process waits for seconds, and that step may need a large one's memory.
  const sched_param lowest{};
  if (!fate_->exit_code && field_of(process_file(pid_, "status"), "RssAnon:") * kib < 96 * mib) {
    ::sched_setscheduler(pid_, SCHED_IDLE, &lowest);
  }
  signal(SIGKILL);
  launcher_.on_exit(pid_, nullptr);
}

Task<Json> KernelProcess::ask(Json request, Fd attachment) {
  const Turnstile::Turn turn = co_await turns_.enter();
  stream_->send({std::move(request)}, attachment);
  attachment.close();
  Frame reply = co_await stream_->receive();
  if (const auto sealed = reply.body.find("unsealed"); sealed != reply.body.end()) {
    for (const Json& value : *sealed) own_secrets().add_former(value);
  }
  mask_explanations(reply.body);
  if (const auto error = reply.body.find("error"); error != reply.body.end()) {
    throw Error(ErrorCode::failed, *error);
  }
  co_return std::move(reply.body);
}

Task<std::optional<Json>> KernelProcess::try_asking(std::string operation) {
  return answer_of(shared_from_this(), std::move(operation));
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
