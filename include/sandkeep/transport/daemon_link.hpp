#pragma once

#include <memory>

#include "sandkeep/base/rpc.hpp"
#include "sandkeep/config/config_file.hpp"

namespace sandkeep::transport {

/// A client's way to the daemon. A call starts one if none runs, also after the last has died,
/// unless it is a system daemon that belongs to another user.
class DaemonLink {
 public:
  explicit DaemonLink(config::ConfigFile& config) : config_(config) {}

  Task<Frame> call(std::string operation, Frame request = {}, rpc::Observer* observer = nullptr);

 private:
  Task<> connect();

  config::ConfigFile& config_;
  std::shared_ptr<rpc::Client> client_;
  Turnstile connecting_;
};

}  // namespace sandkeep::transport
