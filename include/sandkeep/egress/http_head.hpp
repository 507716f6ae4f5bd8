#pragma once

// The heads of HTTP messages, read and rewritten with no I/O. What goes on is always built anew
// from what was understood, so that the next hop cannot read it differently.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandkeep/base/units.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::egress {

inline constexpr std::size_t max_head_bytes = 64 * kib;
inline constexpr std::string_view end_of_head = "\r\n\r\n";

/// How the end of a message's body is known.
struct Framing {
  enum class Kind : std::uint8_t { none, sized, chunked, until_closed };
  Kind kind = Kind::none;
  std::uint64_t size = 0;
};

/// What requests and responses have in common.
struct Head {
  /// The end-to-end header lines, with those that describe `body`.
  std::string fields;
  /// The protocol that is asked for, or switched to.
  std::string upgrade;
  Framing body;
  bool keep_alive = false;
};

struct RequestHead : Head {
  std::string method;
  Endpoint destination;
  std::string path;  ///< With the query. Empty for CONNECT.
  bool old_version = false;

  /// Throws Error unless `text` is a CONNECT, or a request for an absolute http:// URL.
  static RequestHead parse(std::string_view text);

  [[nodiscard]] Traffic traffic() const;
  /// Whether it may be sent again when a kept connection turns out to be closed.
  [[nodiscard]] bool repeatable() const;
  /// For the destination, or for the proxy on the way there.
  [[nodiscard]] std::string forwarded(const std::optional<UpstreamServer>& via) const;
};

struct ResponseHead : Head {
  unsigned status = 0;
  std::string reason;
  /// An upstream proxy's own complaint. Its page may quote the request, password and all.
  bool from_proxy = false;

  /// Throws Error.
  static ResponseHead parse(std::string_view text, std::string_view request_method);

  [[nodiscard]] std::string forwarded(bool keep_client) const;
  /// Throws the Error that explains an upstream proxy's answer.
  [[noreturn]] void fail_at_upstream(const Endpoint& destination) const;
};

/// The scheme and authority that a request to a proxy puts before its path.
std::string plain_origin(const Endpoint& destination);

/// Asks an upstream proxy for a tunnel.
std::string tunnel_request(const Endpoint& destination, const UpstreamServer& via);
/// Throws Error unless `answer` grants it.
void check_tunnel_answer(std::string_view answer, const Endpoint& destination);

/// A whole response from the proxy itself, after which it closes the connection.
std::string error_response(std::string_view status, std::string_view message);

}  // namespace sandkeep::egress
