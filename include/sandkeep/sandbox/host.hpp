#pragma once

#include <functional>

#include "sandkeep/config/config_file.hpp"
#include "sandkeep/container/runtime.hpp"
#include "sandkeep/sandbox/setup_cache.hpp"

namespace sandkeep::sandbox {

/// What every sandbox of a daemon shares.
struct Host {
  config::ConfigFile& config;
  Records& records;
  const container::Runtime& runtime;
  SetupCache setups;
  std::function<Timestamp()> now = timestamp_now;
  /// Frees memory for a sandbox that is about to start, or throws.
  std::function<Task<>(std::uint64_t bytes)> make_room;
  std::function<Task<bool>()> can_checkpoint;
};

}  // namespace sandkeep::sandbox
