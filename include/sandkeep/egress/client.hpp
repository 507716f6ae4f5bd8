#pragma once

#include <memory>
#include <optional>

#include "sandkeep/egress/gateway.hpp"

namespace sandkeep::egress {

/// One connection from a sandbox, whose requests are served one after the other.
class Client : public std::enable_shared_from_this<Client> {
 public:
  /// `gateway` must outlive `serve`.
  explicit Client(Gateway& gateway) : gateway_(gateway) {}

  /// Ends with the connection. What goes wrong is the client's to hear, and is not thrown.
  Task<> serve(Fd socket);
  void abort();
  [[nodiscard]] bool has_idled_too_long() const;

 private:
  /// These return whether another request may follow.
  Task<bool> serve_request();
  Task<bool> exchange(const RequestHead& request);
  Task<bool> relay_response(const RequestHead& request, std::optional<std::string> head,
                            std::optional<Pending<bool>> upload);

  Task<> connect_for(const RequestHead& request);
  /// Nothing if the server had closed the connection that was kept.
  Task<std::optional<std::string>> ask_on_kept_connection(const RequestHead& request);
  Task<> relay_both_ways();
  /// Runs beside the answer, which may come early or ask for the body. False if it broke off.
  static Task<bool> upload(std::shared_ptr<Client> self, Framing framing);

  Gateway& gateway_;
  Stream client_;
  Stream server_;
  /// Where `server_` leads, if it is still open after a response.
  std::optional<Endpoint> kept_;
  std::optional<UpstreamServer> via_;
  /// How far the current request has come, which decides how a failure is told.
  enum class Stage : std::uint8_t { reading, forwarding, answering } stage_ = Stage::reading;
};

}  // namespace sandkeep::egress
