#include "sandkeep/sandbox/mounter.hpp"

#include <fcntl.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr Duration mounter_check_interval = std::chrono::seconds(5);
constexpr Duration mounter_patience = std::chrono::seconds(20);

/// rclone answers this without asking the bucket's server.
Task<bool> ask_for_mount_size(int tree) {
  co_return co_await off_loop([&] {
    struct statfs size{};
    return ::fstatfs(tree, &size) == 0;
  });
}

}  // namespace

Mounter::Mounter(container::Container process, Fd tree)
    : process_(std::make_shared<const container::Container>(std::move(process))),
      tree_(std::move(tree)) {}

Task<std::shared_ptr<Mounter>> Mounter::launch(fs::path folder,
                                               std::function<container::FuseMount()> serve) {
  const std::shared_ptr<Mounter> mounter = co_await off_loop([&] {
    stop(folder);
    fs::create_directories(folder);
    // Serving may hide the folder from this thread.
    const Fd notes = open_path(folder, O_PATH);
    container::FuseMount mount = serve();
    return std::make_shared<Mounter>(container::Container::record(path_of(notes), mount.server),
                                     std::move(mount.tree));
  });
  start(watch(mounter, mounter->process_));
  if (!co_await answers(mounter)) fail(ErrorCode::failed, "rclone did not start");
  co_return mounter;
}

Task<std::shared_ptr<Mounter>> Mounter::adopt(fs::path folder,
                                              const container::Container& container,
                                              fs::path target) {
  std::optional<container::Container> process = container::Container::find(folder);
  if (!process) co_return nullptr;
  Fd tree = co_await off_loop([&] { return container::open_within(container, target); });
  const auto mounter = std::make_shared<Mounter>(std::move(*process), std::move(tree));
  start(watch(mounter, mounter->process_));
  co_return mounter;
}

void Mounter::stop(const fs::path& folder) {
  if (const auto process = container::Container::find(folder)) process->kill();
  fs::remove_all(folder);
}

Task<bool> Mounter::answers(std::shared_ptr<Mounter> mounter) {
  const Pending<bool> answer(ask_for_mount_size(mounter->tree_.get()));
  if (!co_await answer.wait(deadline_in(mounter_patience))) {
    co_await off_loop([&] { mounter->process_->kill(); });
    co_await answer.wait();
  }
  co_return answer.value();
}

Task<> Mounter::watch(std::weak_ptr<Mounter> watched, Process process) {
  const int handle = process->process().get();
  while (!co_await readable(handle, deadline_in(mounter_check_interval))) {
    const std::shared_ptr<Mounter> mounter = watched.lock();
    if (mounter && co_await answers(mounter)) continue;
    co_await off_loop([&] { process->kill(); });
  }
  // This fails for one that an earlier daemon started, which is not ours to reap.
  siginfo_t ending{};
  ::waitid(P_PIDFD, handle, &ending, WEXITED | WNOHANG);
}

}  // namespace sandkeep::sandbox
