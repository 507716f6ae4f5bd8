#pragma once

#include <functional>

#include "sandkeep/config/config_file.hpp"
#include "sandkeep/container/runtime.hpp"
#include "sandkeep/sandbox/setup_cache.hpp"

namespace sandkeep::cluster {
class Peers;
}

namespace sandkeep::connectors {
class Hub;
}

namespace sandkeep::sandbox {

class Copies;
class Sandbox;

/// What every sandbox of a daemon shares.
struct Host {
  config::ConfigFile& config;
  Records& records;
  const container::Runtime& runtime;
  cluster::Peers& peers;
  SetupCache setups;
  std::function<Timestamp()> now = timestamp_now;
  /// Frees memory for a sandbox that is about to start, or throws.
  std::function<Task<>(std::uint64_t bytes)> make_room;
  std::function<Task<bool>()> can_checkpoint;
  std::function<Task<std::string>(std::shared_ptr<Sandbox>)> write_export;
  std::shared_ptr<connectors::Hub> connectors;
  /// Null if there is no backup.
  std::shared_ptr<Copies> copies;
  /// Answers a script that has connected from inside a sandbox.
  std::function<Task<>(std::string sandbox_id, Fd connection)> attend_script;
};

}  // namespace sandkeep::sandbox
