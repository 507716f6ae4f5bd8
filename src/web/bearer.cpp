#include "sandkeep/web/bearer.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

constexpr const char* metadata_path = "/.well-known/oauth-protected-resource";

/// `error` is one of RFC 6750's codes, or empty for a request that brought no token.
Response challenge(accounts::Directory& directory, Status status, std::string_view error,
                   std::string_view message) {
  std::string field = R"(Bearer realm="sandkeep")";
  if (!error.empty()) field += fmt::format(R"(, error="{}")", error);
  if (const std::optional<config::OAuth> oauth = directory.config()->accounts.oauth) {
    field +=
        fmt::format(R"(, resource_metadata="{}{}/mcp")", directory.public_url(), metadata_path);
    if (!oauth->scopes.empty()) field += fmt::format(R"(, scope="{}")", join(oauth->scopes, " "));
  }
  Response response = refuse(status, message);
  response.headers.add("WWW-Authenticate", std::move(field));
  return response;
}

Task<Response> admit_bearer(accounts::Directory& directory, AccountHandler handler,
                            Request& request) {
  if (request.headers.count("Authorization") > 1) {
    co_return challenge(directory, Status::bad_request, "invalid_request",
                        "send one Authorization header");
  }
  const std::string_view token = bearer_token(request);
  if (token.empty()) {
    co_return challenge(directory, Status::unauthorized, "",
                        "send `Authorization: Bearer TOKEN`; `sandkeep token create` makes one");
  }
  accounts::Identity caller;
  try {
    caller = co_await directory.identify(std::string(token));
  } catch (const accounts::TooFewScopes& error) {
    co_return challenge(directory, Status::forbidden, "insufficient_scope", error.what());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid) throw;
    co_return challenge(directory, Status::unauthorized, "invalid_token", error.what());
  }
  request.client.admit(caller.account);
  co_return co_await handler(request, std::move(caller));
}

/// RFC 9728.
Task<Response> describe_resource(accounts::Directory& directory, Request& /*request*/) {
  const std::optional<config::OAuth> oauth = directory.config()->accounts.oauth;
  if (!oauth)
    fail(ErrorCode::not_found, "this server has no OAuth issuer; it takes its own tokens");
  Json metadata{{"resource", directory.resource()},
                {"resource_name", "sandkeep"},
                {"authorization_servers", Json::array({oauth->issuer})},
                {"bearer_methods_supported", Json::array({"header"})}};
  if (!oauth->scopes.empty()) metadata["scopes_supported"] = oauth->scopes;
  co_return respond_json(metadata);
}

}  // namespace

std::string_view bearer_token(const Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view field = request.headers["Authorization"];
  const bool matches = boost::istarts_with(field, scheme);
  return matches ? trim(field.substr(scheme.size())) : "";
}

void add_oauth_metadata(Router& router, accounts::Directory& directory) {
  for (const char* resource : {"", "/mcp"}) {
    router.add("GET", std::string(metadata_path) + resource,
               std::bind_front(describe_resource, std::ref(directory)));
  }
}

Handler with_bearer(accounts::Directory& directory, AccountHandler handler) {
  return std::bind_front(admit_bearer, std::ref(directory), std::move(handler));
}

}  // namespace sandkeep::web
