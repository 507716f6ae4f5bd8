#pragma once

#include "sandkeep/config/config_file.hpp"
#include "sandkeep/web/quotas.hpp"
#include "sandkeep/web/router.hpp"

namespace sandkeep::web {

/// What all connections of a server share.
struct Site {
  config::ConfigFile& config;
  Router router;
  /// As it was when the last request began, which spares its handler another look at the file.
  std::shared_ptr<const config::Config> latest = config.current();
  const std::uint64_t max_connections = latest->serving.max_connections;

  RateLimit account_rates;
  /// Of refused requests that named no account, by address.
  RateLimit stranger_rates;
  /// Fewer than the connections, so that a new one can always take the place of an idle one.
  Pool open_requests{max_connections * 3 / 4};
  /// Bytes of requests and large responses that are in memory.
  Pool buffers{512 * mib};

  bool stopping = false;
  std::uint64_t connections = 0;
  std::map<Status, std::uint64_t> responses;
};

}  // namespace sandkeep::web
