#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::egress {

using Headers = std::map<std::string, std::string>;

/// A server that the operator has named. No network policy applies to it.
struct WebServer {
  bool tls = true;
  Authority authority;
  /// Authorities to trust besides the system's.
  std::filesystem::path ca_file;
  Upstream upstream;
};

/// One HTTP request of the daemon's own, and its response. It follows no redirect. Failures throw
/// `unavailable` with the bare reason, which quotes nothing of the request.
class WebCall {
 public:
  /// All of it must be over by `deadline`.
  WebCall(WebServer server, Deadline deadline);
  ~WebCall();

  /// The certificate must be for the server's host.
  Task<> connect();
  /// Returns the response's status.
  Task<unsigned> send(std::string method, std::string target, Headers headers, std::string body);
  /// One of the response's; empty if absent.
  [[nodiscard]] std::string header(std::string_view name) const;
  /// The next piece of the body, as soon as there is one. Empty at its end.
  Task<std::string> read_piece();
  /// Stops reading once it has more than `limit` bytes.
  Task<std::string> read_body(std::size_t limit);
  /// Makes whatever waits on the connection fail, now or later.
  void abort();

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace sandkeep::egress
