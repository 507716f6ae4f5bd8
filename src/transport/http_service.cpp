#include "sandkeep/transport/http_service.hpp"

#include "sandkeep/web/bearer.hpp"
#include "sandkeep/web/explorer.hpp"
#include "sandkeep/web/forwarding.hpp"
#include "sandkeep/web/links.hpp"
#include "sandkeep/web/probes.hpp"

namespace sandkeep::transport {

HttpService::HttpService(accounts::Directory& directory, web::Listener listener)
    : site_{.config = directory.registry().host().config},
      mcp_(site_, directory),
      server_(site_, std::move(listener)) {
  web::add_probes(site_, directory);
  web::add_explorer(site_.router, directory);
  web::add_oauth_metadata(site_.router, directory);
  web::add_links(site_.router, directory);
  web::offer_routes(directory.peers(), site_);
}

Task<> HttpService::stop() {
  co_await server_.stop(deadline_in(std::chrono::seconds(2)));
  mcp_.cut_short();
  co_await server_.stop(deadline_in(std::chrono::seconds(1)));
}

}  // namespace sandkeep::transport
