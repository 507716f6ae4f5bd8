#pragma once

#include <deque>
#include <string>

#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/web/http.hpp"

namespace sandkeep::web::explorer {

/// The browsers that are signed in. A session stands for the credentials that opened it, so it is
/// worth nothing once they are not.
///
/// It has two secret halves, and a request needs both. Scripts cannot read the cookie. The `key` is
/// kept by the page and sent as a parameter, so a request that another site makes lacks it, and so
/// does a server on another port of this host, to which browsers also send the cookie.
///
/// A session is kept by the replica that opened it, which its key names.
class Sessions {
 public:
  explicit Sessions(cluster::Peers& peers);

  /// Stands for the request's Authorization header, which the caller has checked. The reply is
  /// `greeting` with the `key` added.
  Response open(const Request& request, const std::string& account, Json greeting);
  /// Gives the request the Authorization header of its session, if it has one.
  Task<> vouch_for(Request& request) const;
  Task<Response> close(const Request& request);

 private:
  struct Session {
    std::string digest;
    std::string account;
    std::string authorization;
    Timestamp expires_at;
  };

  Task<Json> ask_its_replica(const char* service, const Request& request) const;

  cluster::Peers& peers_;
  /// Oldest first.
  std::deque<Session> sessions_;
};

}  // namespace sandkeep::web::explorer
