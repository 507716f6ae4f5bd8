#include "sandkeep/guest/vitals.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::guest {

Vitals measure_vitals(const Interpreter& interpreter, const LimitGuard& guard) {
  constexpr std::size_t max_jobs_named = 10;
  const ProcessTable table = scan_processes();
  std::error_code absent;
  Vitals vitals{.memory = guard.estimate_memory(table),
                .files_in_memory = !fs::is_empty("/dev/shm", absent) && !absent};
  for (const auto& [pid, process] : table) {
    vitals.processes += process.threads;
    if (interpreter.serves_standby(table, process)) continue;
    const std::string traffic = process_file(pid, "io");
    vitals.cpu_ms += process.cpu_ms;
    vitals.io_bytes += field_of(traffic, "wchar:") + field_of(traffic, "read_bytes:");
    if (!process.is_helper && !interpreter.is_kernel(pid) && vitals.jobs.size() < max_jobs_named) {
      vitals.jobs.push_back(command_line(pid));
    }
  }
  return vitals;
}

}  // namespace sandkeep::guest
