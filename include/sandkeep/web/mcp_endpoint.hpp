#pragma once

#include "sandkeep/web/mcp_post.hpp"
#include "sandkeep/web/mcp_sessions.hpp"
#include "sandkeep/web/site.hpp"

namespace sandkeep::web {

/// MCP's Streamable HTTP transport, at `/mcp`.
class McpEndpoint {
 public:
  McpEndpoint(Site& site, accounts::Directory& directory);

  /// Answers every open request with word that the daemon is stopping.
  void cut_short();

 private:
  Task<Response> post(Request& request, accounts::Identity caller);
  Task<Response> end_session(Request& request, accounts::Identity caller);
  std::optional<McpSender> read_sender(const Request& request, accounts::Identity caller,
                                       bool greets) const;
  std::shared_ptr<const mcp::Catalog> catalog_for(const std::string& account);

  const Site& site_;
  accounts::Directory& directory_;
  McpSessions sessions_;
  BusyPosts busy_;
  /// What the catalogs were made from.
  std::shared_ptr<const config::Config> config_;
  std::map<std::string, std::shared_ptr<const mcp::Catalog>> catalogs_;
};

}  // namespace sandkeep::web
