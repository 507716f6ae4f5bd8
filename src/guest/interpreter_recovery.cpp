// The half of Interpreter that gets a kernel ready for the next step, whatever befell the last.

#include <fcntl.h>
#include <sys/sendfile.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/interpreter.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::string_view rescue_prefix = "rescue-";

/// Reads the start of a snapshot into the page cache, while Python is busy with its imports.
Task<> read_ahead(std::string path, std::uint64_t bytes) {
  co_await off_loop([&] {
    const Fd snapshot = open_path(path, O_RDONLY);
    const Fd nowhere = open_path("/dev/null", O_WRONLY);
    ::posix_fadvise(snapshot.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
    ::sendfile(nowhere.get(), snapshot.get(), nullptr, bytes);
  });
}

}  // namespace

Task<bool> Interpreter::prepare() {
  if (!kernel_ || !kernel_->alive()) {
    const bool died = kernel_ != nullptr;
    if (died) co_await kernel_->end();
    if (!co_await promote_standby()) co_await start_kernel();
    rolled_back_ = rolled_back_ || died;
    if (died && step_ > 0) {
      notices_.notes.push_back(fmt::format(
          "The variables are back as they were after step {}. Files were not rolled back.", step_));
    }
  }
  const bool current =
      standby_ && standby_->alive() && standby_step_ == step_ && !kernel_->has_threads();
  if (!current) co_await renew_standby();
  co_return true;
}

Task<> Interpreter::renew_standby() {
  const Process kernel = kernel_;
  try {
    const bool had_threads = kernel->has_threads();
    standby_ = co_await kernel->fork_standby();
    standby_is_ahead_ = had_threads;
    standby_step_ = step_;
    standby_names_ = names_;
  } catch (const Error& error) {
    if (!kernel->alive() && !standby_) {
      fail(ErrorCode::failed, "Python does not start in this sandbox:\n{}",
           KernelProcess::startup_messages());
    }
    // The old standby stays: older variables are better than none.
    fmt::print(stderr, "no new standby: {}\n", error.what());
  }
}

Task<bool> Interpreter::promote_standby() {
  const Process standby = standby_;
  if (!standby || !standby->alive() || standby_step_ < fallback_.step) co_return false;
  try {
    const Json reply = co_await standby->ask({{"op", "take_over"}});
    if (reply.at("took_over")) {
      kernel_ = std::exchange(standby_, nullptr);
      set_oom_score(kernel_->pid(), kernel_oom_score);
      step_ = standby_step_;
      account_for({{"names", standby_names_}, {"lost", reply.at("lost")}});
      co_return true;
    }
    co_await retire_standby();
  } catch (const Error& error) {
    // The standby has the only copy, so it is kept for as long as more room could help.
    const std::uint64_t needed = field_of(process_file(standby->pid(), "status"), "VmRSS:") * kib;
    if (standby->alive() && free_space(layout::drafts) < 2 * needed) {
      fail(ErrorCode::unavailable,
           "The variables are safe, but moving them to a new Python needs more disk space ({}). "
           "Free some with bash, then run the step again.",
           error.what());
    }
  }
  co_return false;
}

/// Has the standby write a snapshot to fall back on, and ends it.
Task<> Interpreter::retire_standby() {
  const Process standby = standby_;
  const SnapshotPlace rescue{fmt::format("{}/{}{}", layout::drafts, rescue_prefix, random_token(8)),
                             standby_step_};
  if (fallback_.step < rescue.step || fallback_.path.empty() || standby_is_ahead_) {
    co_await standby->ask(snapshot_request("save", rescue.path));
    fall_back_on(rescue);
  }
  if (standby_ == standby) standby_ = nullptr;
  co_await standby->end();
}

/// Moves the variables to a new process, which imports every module afresh.
Task<> Interpreter::restart_kernel() {
  co_await preparation_.emplace(prepare()).wait();
  if (!standby_ || standby_step_ != step_) fail(ErrorCode::failed, "it cannot be copied");
  co_await retire_standby();
  co_await std::exchange(kernel_, nullptr)->end();
  const Pending<bool> fresh = preparation_.emplace(prepare());
  co_await fresh.wait();
  fresh.value();
}

Task<> Interpreter::start_kernel() {
  // The journal tells the next kernel which name killed the last, so that it is skipped.
  constexpr int max_deaths = 16;
  const fs::path journal = fs::path(layout::scratch) / "load-journal";
  fs::remove(journal);
  standby_ = nullptr;
  kernel_ = nullptr;
  if (!fallback_.path.empty())
    start(read_ahead(fallback_.path, std::min(memory_limit_ / 4, 2 * gib)));
  for (int deaths = 0; !kernel_; ++deaths) {
    const Process kernel = KernelProcess::launch(launcher_, hash_seed_);
    const SnapshotPlace snapshot = fallback_;
    Json loaded = {{"names", Json::array()}, {"lost", Json::array()}};
    try {
      if (!snapshot.path.empty()) {
        mapped_ = snapshot.path;
        Json request = snapshot_request("load", snapshot.path);
        request["journal"] = journal.native();
        loaded = co_await kernel->ask(std::move(request));
      }
    } catch (const Error& error) {
      const bool died = error.code() == ErrorCode::disconnected;
      if (died && fs::exists(journal) && deaths < max_deaths) continue;
      // Going on empty would let the next snapshot replace one that may yet be loaded.
      if (died) {
        fail(ErrorCode::failed, "Python dies before it has loaded the saved variables:\n{}",
             KernelProcess::startup_messages());
      }
      notices_.notes.push_back(fmt::format("The snapshot is unreadable: {}", error.what()));
    }
    kernel_ = kernel;
    step_ = snapshot.step;
    account_for(loaded);
  }
  remove_old_rescues();
}

/// Names each variable that the sandbox had and a recovery did not bring back.
void Interpreter::account_for(const Json& loaded) {
  std::vector<std::string> present = loaded.at("names");
  notices_.add({.lost = missing_from(present, names_, loaded.at("lost"))});
  names_ = std::move(present);
  names_changed_ = true;
}

void Interpreter::remove_old_rescues() const {
  for (const std::string& name : list_folder(open_path(layout::drafts, O_RDONLY))) {
    const fs::path path = fs::path(layout::drafts) / name;
    if (name.starts_with(rescue_prefix) && path != fallback_.path && path != mapped_) {
      ::unlink(path.c_str());
    }
  }
}

}  // namespace sandkeep::guest
