#include "sandkeep/sandbox/run_mounts.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/output_copy.hpp"
#include "sandkeep/sandbox/output_runs.hpp"
#include "sandkeep/sandbox/rclone.hpp"
#include "sandkeep/sandbox/runs.hpp"

namespace sandkeep::sandbox {
namespace {

fs::path run_target(const std::string& name) {
  return fs::path(guest::layout::runs) / name;
}

/// A read-only mount does not keep a sandbox from connecting to a socket in it. The kernel's list
/// finds the host's without a walk through the run. Blocks.
void refuse_host_sockets(const fs::path& run) {
  const std::string folder = run / "";
  const std::string table = try_read_file("/proc/net/unix").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::size_t start = line.find(" " + folder);
    if (start == std::string_view::npos || start != line.find(" /")) continue;
    const fs::path socket = line.substr(start + 1);
    if (std::error_code gone; !fs::is_socket(socket, gone)) continue;
    fail(ErrorCode::denied,
         "the run holds {}, a socket by which a sandbox could reach a program on the host; the "
         "operator must move it",
         dump_json(socket.lexically_relative(run).native()));
  }
}

}  // namespace

Task<> RunMounts::add(Container container, std::string name, std::string source) {
  if (is_in_bucket(source) && mounters_.size() >= max_bucket_mounts) {
    fail(ErrorCode::invalid, "a sandbox can mount at most {} runs from buckets", max_bucket_mounts);
  }
  std::exception_ptr failure;
  try {
    co_await attach(container, name, co_await prepare(name, source, Freshness::just_found));
    co_return;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  co_await remove(name);
  std::rethrow_exception(failure);
}

Task<RunMounts::Report> RunMounts::mend(Container container) {
  // Side by side, so that servers that do not answer cost one wait between them.
  std::map<std::string, Pending<bool>> repairs;
  for (const auto& [name, source] : record_.details.mounts) {
    repairs.emplace(name, mend_one(container, name, source));
  }
  Report report;
  for (const auto& [name, repair] : repairs) {
    co_await repair.wait();
    try {
      if (repair.value()) report.replaced.push_back(name);
    } catch (const std::exception& error) {
      report.lost[name] = error.what();
    }
  }
  for (const auto& [name, reason] : report.lost) co_await remove(name);
  co_return report;
}

/// Whether it took the place of a dead mount.
Task<bool> RunMounts::mend_one(Container container, std::string name, std::string source) {
  if (absent_.contains(name)) fail(ErrorCode::not_found, "{}", absent_.at(name));
  if (is_outputs(source)) co_await prepare_outputs(host_, record_, source);
  const bool mounted = fs::exists(folders_.mount_points / name);
  if (mounted && !is_in_bucket(source)) co_return false;
  if (mounted && !mounters_.contains(name)) {
    const auto found = co_await Mounter::adopt(mounter_folder(name), *container, run_target(name));
    if (found) mounters_[name] = found;
  }
  if (mounted && mounters_.contains(name) && mounters_[name]->running()) co_return false;
  co_await attach(container, name, co_await prepare(name, source, Freshness::recorded));
  co_return mounted;
}

bool RunMounts::sound() const {
  return std::ranges::all_of(mounters_, [](const auto& entry) { return entry.second->running(); });
}

Task<std::vector<container::Share>> RunMounts::prepare_restore() {
  std::map<std::string, Pending<container::Share>> wanted;
  for (const auto& [name, source] : record_.details.mounts) {
    wanted.emplace(name, prepare(name, source, Freshness::recorded));
  }
  std::vector<container::Share> shares;
  for (const auto& [name, share] : wanted) {
    co_await share.wait();
    try {
      shares.push_back(share.value());
    } catch (const std::exception& error) {
      absent_[name] = error.what();
      shares.push_back({folders_.mount_points / name, run_target(name)});
    }
  }
  co_return shares;
}

Task<> RunMounts::stop() {
  mounters_.clear();
  absent_.clear();
  const Fd folder(::open(mounter_folder().c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder) co_return;
  co_await off_loop([&] {
    for (const std::string& name : list_folder(folder)) Mounter::stop(mounter_folder(name));
  });
}

Task<container::Share> RunMounts::prepare(std::string name, std::string source,
                                          Freshness freshness) {
  const fs::path target = run_target(name);
  if (is_outputs(source)) {
    co_return container::Share{co_await prepare_outputs(host_, record_, source), target,
                               container::Access::foreign};
  }
  const std::shared_ptr<const config::Config> config = host_.config.current();
  if (!is_in_bucket(source)) {
    co_await off_loop([&, account = record_.account] {
      if (freshness == Freshness::recorded) require_on_offer(*config, account, source);
      refuse_host_sockets(source);
    });
    co_return container::Share{source, target, container::Access::dataset};
  }
  const BucketRun run = locate_bucket_run(*config, record_.account, source);
  // S3 has no folders, so one that is gone would be mounted as an empty one.
  if (freshness == Freshness::recorded &&
      std::ranges::count(
          co_await off_loop([&] { return list_bucket(run.bucket, config->upstream); }),
          run.folder) == 0) {
    fail(ErrorCode::not_found, "{} is gone", source);
  }
  const std::shared_ptr<Mounter> mounter = co_await Mounter::launch(
      mounter_folder(name), [&] { return serve_bucket(run.bucket, run.folder, config->upstream); });
  mounters_[name] = mounter;
  co_return container::Share{.target = target, .tree = mounter->tree().get()};
}

Task<> RunMounts::attach(Container container, std::string name, container::Share share) {
  co_await off_loop([&] {
    fs::remove(folders_.mount_points / name);
    fs::create_directory(folders_.mount_points / name);
    container::mount_into(*container, {name, share.source, share.access, share.tree}, share.target);
  });
}

Task<> RunMounts::remove(std::string name) {
  mounters_.erase(name);
  absent_.erase(name);
  co_await off_loop([&] {
    Mounter::stop(mounter_folder(name));
    fs::remove(folders_.mount_points / name);
  });
  const std::string source_id = sandbox_in_run_name(name);
  if (!host_.peers.is_here(source_id)) co_await OutputCopy(host_, record_, source_id).remove();
}

fs::path RunMounts::mounter_folder(const std::string& name) const {
  return folders_.home / "mounters" / name;
}

}  // namespace sandkeep::sandbox
