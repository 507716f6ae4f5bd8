#pragma once

#include "sandkeep/web/mcp_endpoint.hpp"
#include "sandkeep/web/server.hpp"

namespace sandkeep::transport {

/// All that `sandkeep serve` offers over HTTP.
class HttpService {
 public:
  HttpService(accounts::Directory& directory, web::Listener listener);

  /// Answers each new request, and so the probes, with 503.
  void refuse_requests() { site_.stopping = true; }
  /// Lets quick requests finish, and tells the callers of slow tools where their results will be.
  Task<> stop();
  [[nodiscard]] bool stopping() const { return site_.stopping; }

 private:
  web::Site site_;
  web::McpEndpoint mcp_;
  web::Server server_;
};

}  // namespace sandkeep::transport
