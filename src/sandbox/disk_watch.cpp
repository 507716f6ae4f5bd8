#include "sandkeep/sandbox/disk_watch.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/trees.hpp"

namespace sandkeep::sandbox {
namespace {

bool is_named_as_snapshot(std::string_view name) {
  return name.starts_with("snapshot-") || name.starts_with("rescue-") ||
         name.starts_with("scratch-");
}

/// Snapshots are outside the disk limit. But a step can write where they are drafted, so all else
/// there counts, and so do snapshots beyond the four that a sandbox may need at once. Each entry is
/// measured once, or a growing draft would pass for a step's doing. Blocks.
std::uint64_t usage_beside_snapshots(const Folders& folders, std::uint64_t memory_limit) {
  constexpr std::size_t max_examined = 32;
  std::uint64_t saved = 0;
  std::uint64_t strays = 0;
  for (const fs::path& place : {folders.drafts, folders.snapshots}) {
    const Fd folder(::open(place.c_str(), O_PATH | O_CLOEXEC));
    if (!folder) continue;
    const std::vector<std::string> names = list_folder(folder, max_examined);
    if (names.size() == max_examined) {
      strays += container::disk_usage({place});
      continue;
    }
    for (const std::string& name : names) {
      struct stat facts{};
      if (::fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
      (is_named_as_snapshot(name) ? saved : strays) += S_ISDIR(facts.st_mode)
                                                           ? container::disk_usage({place / name})
                                                           : facts.st_blocks * S_BLKSIZE;
    }
  }
  return strays + saved - std::min(saved, 4 * memory_limit);
}

}  // namespace

DiskWatch::DiskWatch(Host& host, SandboxRecord& record, const Folders& folders, Machine& machine)
    : host_(host),
      record_(record),
      folders_(folders),
      machine_(machine),
      free_then_(free_bytes()) {}

std::uint64_t DiskWatch::free_bytes() const {
  return free_space(folders_.home.parent_path().parent_path());
}

std::string DiskWatch::shortage(std::uint64_t more) const {
  const Details& details = record_.details;
  if (details.disk_used + more > details.resources.disk_limit) {
    return fmt::format("The sandbox's disk limit is {}, and its files take {}. Delete some.",
                       format_size(details.resources.disk_limit), format_size(details.disk_used));
  }
  if (const std::uint64_t free = free_bytes(); free < host_.config.current()->disk_reserve + more) {
    return fmt::format("The host's disk is nearly full ({} free). Delete some files.",
                       format_size(free));
  }
  return {};
}

std::string DiskWatch::outputs_shortage(std::uint64_t more) const {
  const std::uint64_t limit = host_.config.current()->outputs_limit;
  if (outputs_used_.value_or(0) + more <= limit) return {};
  return fmt::format(
      "/outputs may hold {} (outputs_limit), and has {}. Move some files to /workspace.",
      format_size(limit), format_size(outputs_used_.value_or(0)));
}

bool DiskWatch::due() const {
  if (!stale_) return false;
  // Whatever the whole disk has lost since is the most that this sandbox can have gained.
  const std::uint64_t gained = free_then_ - std::min(free_then_, free_bytes());
  const bool at_risk = gained > 0 && !(shortage(gained) + outputs_shortage(gained)).empty();
  const Deadline::duration pause =
      at_risk ? cost_ : std::max<Deadline::duration>(std::chrono::seconds(2), 50 * cost_);
  return Deadline::clock::now() >= measured_at_ + pause;
}

Task<> DiskWatch::measure() {
  constexpr std::uint64_t bookkeeping = 256 * kib;
  const Deadline began = Deadline::clock::now();
  stale_ = false;
  free_then_ = free_bytes();
  std::uint64_t outputs = 0;
  const auto measure_files = [&, memory = record_.details.resources.memory_limit] {
    outputs = container::disk_usage({folders_.outputs});
    return container::disk_usage({folders_.upper}) + outputs +
           usage_beside_snapshots(folders_, memory);
  };
  const std::uint64_t used = record_.details.code_bytes + co_await off_loop(measure_files);
  measured_at_ = Deadline::clock::now();
  cost_ = measured_at_ - began;

  // Only growth is stopped, so that the step that deletes can run.
  const bool grew = used > std::exchange(record_.details.disk_used, used) + bookkeeping;
  const std::optional<std::uint64_t> outputs_before = std::exchange(outputs_used_, outputs);
  const bool outputs_grew = outputs_before ? outputs > *outputs_before + bookkeeping : grew;
  std::string why = grew ? shortage(0) : "";
  if (why.empty() && outputs_grew) why = outputs_shortage(0);
  if (!why.empty() && machine_.connected()) {
    co_await machine_.ask("halt", {{{"why", why}}}, deadline_in(std::chrono::seconds(30)));
  }
}

void DiskWatch::reserve(std::uint64_t bytes) {
  if (const std::string why = shortage(bytes); !why.empty()) {
    fail(ErrorCode::unavailable, "There is no room for {} more. {}", format_size(bytes), why);
  }
  record_.details.disk_used += bytes;
}

std::string DiskWatch::warning() const {
  return record_.details.disk_used > record_.details.resources.disk_limit ? shortage(0)
                                                                          : outputs_shortage(0);
}

}  // namespace sandkeep::sandbox
