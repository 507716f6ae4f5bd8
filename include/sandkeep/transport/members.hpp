#pragma once

#include <map>
#include <memory>
#include <set>

#include "sandkeep/base/rate_limit.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/config/config_file.hpp"

namespace sandkeep::transport {

/// Room for any MCP message, in its envelope.
inline constexpr FrameLimits member_limits{
    .body = 128 * mib, .payload = 32 * mib, .values = 200'000};

/// Keeps each member of `socket_group` from using up the daemon that all of them share.
class Members {
 public:
  explicit Members(config::ConfigFile& config) : config_(config) {}

  /// Answers the connection within its user's limits, with the handler that `service` gives.
  Task<> serve(uid_t user, std::shared_ptr<FrameStream> stream, Task<rpc::Handler> service);

 private:
  struct Use {
    std::set<const FrameStream*> streams;
    std::size_t calls = 0;
    std::size_t call_bytes = 0;
  };

  Task<Frame> answer(uid_t user, rpc::Handler service, std::string operation, Frame request,
                     std::shared_ptr<rpc::Exchange> exchange);

  config::ConfigFile& config_;
  std::map<uid_t, Use> uses_;
  RateLimit rates_;
};

}  // namespace sandkeep::transport
