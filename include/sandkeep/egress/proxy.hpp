#pragma once

// A sandbox's network has only a loopback interface. The daemon listens on it, and makes on the
// host those connections that the policy allows.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/egress/endpoint.hpp"
#include "sandkeep/egress/policy.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::egress {

/// Below the ephemeral ports, and no well-known server's.
inline constexpr std::uint16_t proxy_port = 13128;

/// Listens on 127.0.0.1:proxy_port in the calling thread's network namespace.
Fd listen_for_proxy_clients();

struct ProxyHooks {
  /// Asked for each new connection, so that it can follow the configuration.
  std::function<Upstream()> upstream;
  /// Gets a sentence for the model whenever a destination is refused or cannot be reached, since
  /// clients hide a proxy's answer to CONNECT. A sandbox can cause any number of calls.
  std::function<void(std::string)> on_refusal;
  /// Connects to a loopback address in the sandbox's own network; empty if nothing listens there. A
  /// call that is under way when the proxy is destroyed runs to its end.
  std::function<Task<Fd>(Endpoint)> dial_inside;
};

/// One sandbox's HTTP proxy, on the event loop. SIGPIPE must be ignored.
class Proxy {
 public:
  /// Throws Error for a bad host pattern.
  Proxy(Fd listener, const Policy& policy, ProxyHooks hooks);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  /// Closes the listener and every connection at once. No hook is called afterwards.
  ~Proxy();

 private:
  class Server;
  std::shared_ptr<Server> server_;
};

}  // namespace sandkeep::egress
