#pragma once

#include <chrono>
#include <span>
#include <string_view>

#include "sandkeep/base/fd.hpp"
#include "sandkeep/egress/route.hpp"
#include "sandkeep/git/access_policy.hpp"
#include "sandkeep/git/helper/tls.hpp"

namespace sandkeep::git {

/// A blocking connection along a route. Every failure, a stall included, throws Error.
class Connection {
 public:
  Connection(egress::Route route, Scheme scheme, TlsClient& tls,
             std::chrono::milliseconds stall_timeout);

  /// Returns how much it read: 0 once the server has closed.
  std::size_t read(std::span<char> buffer);

  /// Returns how much it wrote.
  std::size_t write(std::string_view data);

 private:
  void open_tunnel();
  void send_plain(std::string_view data);
  [[noreturn]] void throw_broken() const;

  egress::Route route_;
  Fd socket_;
  TlsSession session_;  ///< Null for plain http.
};

}  // namespace sandkeep::git
