#pragma once

#include <cstdint>

#include "sandkeep/base/units.hpp"

namespace sandkeep::config {

class TableReader;

struct MemoryScope {
  bool enabled = true;
  Duration retention = std::chrono::days(365);
  /// How many memories each account may have written in the scope.
  std::uint64_t limit = 200'000;
};

struct Memory {
  MemoryScope personal;
  MemoryScope organization;
};

Memory read_memory(TableReader& top);

}  // namespace sandkeep::config
