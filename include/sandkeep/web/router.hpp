#pragma once

#include "sandkeep/web/http.hpp"

namespace sandkeep::web {

using Handler = std::function<Task<Response>(Request&)>;

/// Finds a request's handler. It authenticates nobody: each handler does that first.
class Router {
 public:
  /// A `pattern` is a whole path, or a prefix followed by `*`; the first route that fits is taken.
  /// A route for GET also answers HEAD.
  void add(std::string method, std::string pattern, Handler handler);

  /// Throws what the handler throws.
  Task<Response> dispatch(Request& request) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    Handler handler;
  };

  std::vector<Route> routes_;
};

}  // namespace sandkeep::web
