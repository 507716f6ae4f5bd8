#include "sandkeep/backup/fetcher.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::backup {
namespace {

using sandbox::SandboxRecord;

constexpr std::size_t max_fetches_at_once = 8;
/// The rest are kept for sandboxes that someone waits for.
constexpr std::size_t max_fetches_unasked = 2;
constexpr Duration rest_after_failed_fetch = std::chrono::seconds(10);

/// Unpacks archives that have no member in common, so that `folder` appears whole. `root` is a
/// folder on the same file system.
Task<> unpack_as(const Store& store, std::vector<Part> parts, fs::path folder, fs::path root) {
  if (parts.empty()) co_return;
  const fs::path drafts = root / ".incoming";
  const fs::path draft = drafts / folder.filename();
  co_await off_loop([&] {
    fs::create_directories(drafts);
    fs::permissions(drafts, fs::perms::owner_all);
    container::remove_tree(draft);
  });
  // On another thread: the last one now passes its powers to what it starts.
  co_await off_loop([&] {
    for (const Part& part : parts) unpack(store, part.object, draft);
    flush_file_system(draft);
    fs::rename(draft, folder);
  });
}

}  // namespace

Fetcher::Fetcher(sandbox::Host& host, const Store& store, Ledger& ledger)
    : host_(host), store_(store), ledger_(ledger) {}

Task<> Fetcher::fetch_all() {
  for (std::vector<std::string> ids; !(ids = ledger_.absent()).empty();) {
    for (const std::string& id : ids) {
      const std::size_t failed = failures_.size();
      co_await progressed_.wait([&] { return wanted_.size() < max_fetches_unasked; });
      // The next would most likely fail too.
      if (failures_.size() > failed) co_await sleep_for(rest_after_failed_fetch);
      summon(id);
    }
    co_await progressed_.wait([&] { return wanted_.empty(); });
    if (!failures_.empty()) co_await sleep_for(rest_after_failed_fetch);
  }
}

bool Fetcher::summon(const std::string& id) {
  if (!wanted_.contains(id) && !ledger_.is_absent(id)) return true;
  if (!failures_.contains(id) || Deadline::clock::now() >= failures_[id].retry_at) begin(id);
  return false;
}

Task<> Fetcher::fetch(std::string id, Deadline deadline) {
  if (ledger_.is_absent(id)) begin(id);
  co_await progressed_.wait([&] { return !wanted_.contains(id); }, deadline);
}

void Fetcher::require_here(const std::string& id) {
  if (summon(id)) return;
  const auto failure = failures_.find(id);
  fail(ErrorCode::unavailable,
       "Sandbox {} is being restored from the server's backup, and nothing was done. {}", id,
       failure == failures_.end()
           ? "Call again."
           : fmt::format("The last attempt failed: {}. Try again later.", failure->second.reason));
}

void Fetcher::begin(const std::string& id) {
  if (wanted_.insert(id).second) start(attempt(id));
}

Task<> Fetcher::attempt(std::string id) {
  co_await progressed_.wait([&] { return at_work_ < max_fetches_at_once; });
  ++at_work_;
  const std::optional<std::string> failure = co_await failure_of(bring(id));
  --at_work_;
  wanted_.erase(id);
  failures_.erase(id);
  if (failure) {
    failures_[id] = {*failure, deadline_in(rest_after_failed_fetch)};
    sandbox::log_warning(fmt::format("{} cannot be restored: {}", id, *failure));
  }
  progressed_.notify_all();
}

Task<> Fetcher::bring(std::string id) {
  const SandboxRecord record = host_.records.find(id).value();
  Parts parts = ledger_.find(id).parts;
  for (const auto& [name, folder] : shared_parts(record.details, *host_.config.current())) {
    if (const auto part = parts.extract(name)) co_await bring_shared(part.mapped(), folder);
  }
  co_await bring_own(record, std::move(parts));
  co_await adopt_steps(record);
  co_await mark_present(record);
}

Task<> Fetcher::bring_shared(Part part, fs::path folder) {
  if (fs::exists(folder)) co_return;
  const Turnstile::Turn turn = co_await shared_turns_.enter();
  const fs::path images_dir = host_.config.current()->images_dir;
  const bool is_image = folder == images_dir / folder.filename();
  // Other daemons may share the images.
  Fd lock;
  if (is_image) lock = co_await off_loop([&] { return container::Images(images_dir).lock(); });
  if (fs::exists(folder)) co_return;
  require_room(folder.parent_path(), part.bytes);
  co_await unpack_as(store_, {part}, folder, is_image ? images_dir : state_dir_);
}

Task<> Fetcher::bring_own(SandboxRecord record, Parts parts) {
  const sandbox::Folders folders(state_dir_, record.id);
  // An attempt that was cut short may have put one of them in place.
  co_await off_loop([&] {
    container::remove_tree(folders.home);
    container::remove_tree(folders.outputs);
  });
  std::uint64_t bytes = 0;
  std::vector<Part> in_home;
  std::vector<Part> in_outputs;
  for (const auto& [name, part] : parts) {
    bytes += part.bytes;
    (name == outputs_part ? in_outputs : in_home).push_back(part);
  }
  require_room(state_dir_, bytes);
  co_await unpack_as(store_, std::move(in_home), folders.home, state_dir_);
  co_await unpack_as(store_, std::move(in_outputs), folders.outputs, state_dir_);
  if (record.phase != sandbox::Phase::purged && parts.contains(files_part)) folders.create();
}

Task<> Fetcher::adopt_steps(SandboxRecord record) {
  const sandbox::Folders folders(state_dir_, record.id);
  if (!fs::exists(folders.home / steps_file)) co_return;
  {
    sandbox::Records copied(folders.home / steps_file);
    const sandbox::StepNumber last = copied.last_step(record.id);
    for (sandbox::StepNumber number = 1; number <= last; ++number) {
      if (const auto step = copied.find_step(record.id, number)) {
        host_.records.put_step(record.id, *step);
      }
      co_await sleep_for(Duration::zero());
    }
  }
  remove_steps_file(folders);
}

/// The files are new to this disk, but must not pass for changed.
Task<> Fetcher::mark_present(SandboxRecord record) {
  const sandbox::Folders folders(state_dir_, record.id);
  const auto parts = co_await off_loop([&, step = ledger_.find(record.id).copy.step] {
    flush_file_system(state_dir_);
    return own_parts(record, folders, step);
  });
  Entry entry = ledger_.find(record.id);
  for (auto& [name, part] : entry.parts) {
    if (parts.contains(name)) part.fingerprint = parts.at(name).survey.fingerprint;
  }
  entry.copy.stamp = stamp_of(record, folders);
  ledger_.put(record.id, entry);
  ledger_.mark_present(record.id);
  // Or a power cut could have the copy fetched again, over later work.
  co_await ledger_.flush();
}

void Fetcher::require_room(const fs::path& folder, std::uint64_t bytes) const {
  if (free_space(folder) < bytes + host_.config.current()->disk_reserve) {
    fail(ErrorCode::unavailable, "the server's disk has no room for {}", format_size(bytes));
  }
}

}  // namespace sandkeep::backup
