#include "sandkeep/web/origins.hpp"

#include <algorithm>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/host_name.hpp>

#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

bool is_loopback_name(const std::string& host) {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

/// A stranger can point a name of their own at this machine, but not an address.
bool is_own_host(const std::string& host, const config::Serving& serving) {
  static const std::optional<std::string> machine = egress::canonical_host(asio::ip::host_name());
  boost::system::error_code not_an_address;
  asio::ip::make_address(host, not_an_address);
  if (!not_an_address || host == "localhost" || host == machine) return true;
  return std::ranges::count(serving.allowed_hosts, host) > 0 ||
         (serving.public_origin && serving.public_origin->host == host);
}

bool is_allowed_origin(std::string_view text, const config::Serving& serving) {
  const std::optional<config::Origin> origin = config::parse_origin(text);
  return origin && std::ranges::count(serving.allowed_origins, *origin) > 0;
}

bool is_own_origin(std::string_view text, const egress::Authority& host,
                   const config::Serving& serving) {
  const std::optional<config::Origin> origin = config::parse_origin(text);
  if (!origin) return false;
  if (origin == serving.public_origin) return true;
  const bool same_host =
      origin->host == host.host || (is_loopback_name(origin->host) && is_loopback_name(host.host));
  return same_host && origin->port == host.port.value_or(origin->default_port());
}

Response permit_preflight(const Request& request) {
  Response response{.status = Status::no_content};
  response.headers.add("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE");
  response.headers.add("Access-Control-Allow-Headers",
                       std::string(request.headers["Access-Control-Request-Headers"]));
  response.headers.add("Access-Control-Max-Age", "600");
  return response;
}

}  // namespace

std::optional<Response> screen(const Request& request, const config::Serving& serving) {
  const auto host = egress::parse_authority(request.headers["Host"]);
  if (!host || request.headers.count("Host") > 1) {
    return refuse(Status::bad_request, "the request needs one valid Host header");
  }
  if (!is_own_host(host->host, serving)) {
    return refuse(Status::forbidden,
                  fmt::format("the Host {} is not this server; public_url or allowed_hosts in "
                              "[http] can name it",
                              host->host));
  }
  const std::optional<std::string_view> origin = request.headers.find("Origin");
  if (!origin || is_own_origin(*origin, *host, serving)) return std::nullopt;
  if (!is_allowed_origin(*origin, serving)) {
    return refuse(
        Status::forbidden,
        fmt::format("the Origin {} is not in allowed_origins in [http]", abbreviate(*origin)));
  }
  if (request.method == "OPTIONS") return permit_preflight(request);
  return std::nullopt;
}

void share_with_origin(const Request& request, const config::Serving& serving, Response& response) {
  const std::string_view origin = request.headers["Origin"];
  if (!is_allowed_origin(origin, serving)) return;
  response.headers.add("Access-Control-Allow-Origin", std::string(origin));
  response.headers.add("Access-Control-Expose-Headers",
                       "Mcp-Session-Id, WWW-Authenticate, Retry-After");
  response.headers.add("Vary", "Origin");
}

}  // namespace sandkeep::web
