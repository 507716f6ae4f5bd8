#include "sandkeep/web/router.hpp"

#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

/// What is left of `path`, if it fits `pattern`.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  if (pattern == path && !pattern.ends_with('*')) return "";
  if (!pattern.ends_with('*')) return std::nullopt;
  pattern.remove_suffix(1);
  if (!path.starts_with(pattern)) return std::nullopt;
  return path.substr(pattern.size());
}

}  // namespace

void Router::add(std::string method, std::string pattern, Handler handler) {
  if (method == "GET") routes_.push_back({"HEAD", pattern, handler});
  routes_.push_back({std::move(method), std::move(pattern), std::move(handler)});
}

Task<Response> Router::dispatch(Request& request) const {
  std::vector<std::string> allowed;
  for (const Route& route : routes_) {
    const std::optional<std::string_view> rest = match(route.pattern, request.path);
    if (!rest) continue;
    if (route.method == request.method) {
      request.rest = *rest;
      co_return co_await route.handler(request);
    }
    allowed.push_back(route.method);
  }
  if (allowed.empty()) co_return refuse(Status::not_found, "nothing is served at this path");
  const std::string methods = join(allowed, ", ");
  Response response = refuse(Status::method_not_allowed, "this path takes " + methods);
  response.headers.add("Allow", methods);
  co_return response;
}

}  // namespace sandkeep::web
