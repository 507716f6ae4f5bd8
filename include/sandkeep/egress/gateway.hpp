#pragma once

#include <optional>
#include <string>

#include "sandkeep/egress/proxy.hpp"
#include "sandkeep/egress/stream.hpp"

namespace sandkeep::egress {

/// Makes the onward connections of one proxy's clients, and is the only caller of its hooks.
class Gateway {
 public:
  Gateway(const Policy& policy, ProxyHooks hooks) : rules_(policy), hooks_(std::move(hooks)) {}

  /// Connects `server` to the destination, or for plain HTTP perhaps to an upstream proxy, which it
  /// returns. Throws Error for a refusal or a failure.
  Task<std::optional<UpstreamServer>> connect(Stream& server, Endpoint destination,
                                              Traffic traffic);

  void report(std::string sentence) const;

  void close() { closed_ = true; }
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Task<> connect_inside(Stream& server, Endpoint destination);
  Task<Route> look_up(Endpoint destination, Traffic traffic);
  void require_open() const;

  Rules rules_;
  ProxyHooks hooks_;
  bool closed_ = false;
};

}  // namespace sandkeep::egress
