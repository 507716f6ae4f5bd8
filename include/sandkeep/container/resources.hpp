#pragma once

#include <cstdint>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::container {

/// What one sandbox may use. CPU is in processors, and 0 means no reservation or no limit.
struct Resources {
  std::uint64_t memory_limit = 64 * gib;
  std::uint64_t memory_reservation = 0;
  double cpu_limit = 0;
  double cpu_reservation = 0;
  std::uint64_t pids_limit = 2048;
  std::uint64_t disk_limit = 200 * gib;
};
SANDKEEP_JSON(Resources, memory_limit, memory_reservation, cpu_limit, cpu_reservation, pids_limit,
              disk_limit)

/// The memory that this process and its children can have: the host's, or their cgroup's limit.
std::uint64_t host_memory();

}  // namespace sandkeep::container
