#include "sandkeep/guest/memory_use.hpp"

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::guest {

std::uint64_t anonymous_memory(pid_t process) {
  if (!under_gvisor()) return field_of(process_file(process, "status"), "RssAnon:") * kib;
  std::uint64_t kilobytes = 0;
  const std::string mappings = process_file(process, "smaps");
  for (const std::string_view line : split(mappings, '\n')) {
    kilobytes += field_of(line, "Anonymous:");
  }
  return kilobytes * kib;
}

std::uint64_t memory_pinned_by(pid_t standby, std::uint64_t in_use) {
  if (!under_gvisor()) {
    return field_of(process_file(standby, "smaps_rollup"), "Private_Dirty:") * kib;
  }
  // Nothing says which pages are shared, so this is what no other kind of process accounts for.
  for (const auto& [pid, process] : scan_processes()) {
    if (!process.is_standby) in_use -= std::min(in_use, anonymous_memory(pid));
  }
  return in_use;
}

std::uint64_t total_memory() {
  // gVisor's describes the sandbox alone.
  if (under_gvisor()) return field_of(read_file("/proc/meminfo"), "AnonPages:") * kib;
  std::uint64_t kilobytes = 0;
  for (const auto& [pid, process] : scan_processes()) {
    const std::string sizes = process_file(pid, "smaps_rollup");
    kilobytes += field_of(sizes, "Pss_Anon:") + field_of(sizes, "Pss_Shmem:");
  }
  return kilobytes * kib;
}

std::uint64_t most_memory() {
  if (under_gvisor()) return total_memory();
  std::uint64_t bytes = 0;
  for (const auto& [pid, process] : scan_processes()) bytes += process.resident_bytes;
  return bytes;
}

}  // namespace sandkeep::guest
