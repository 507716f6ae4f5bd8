#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/rpc.hpp"
#include "sandkeep/connectors/answer.hpp"
#include "sandkeep/connectors/launch.hpp"

namespace sandkeep::connectors {

struct Request {
  std::string method;
  Json params = Json::object();
  Duration timeout{};
  /// Only HTTP sends them.
  egress::Headers headers;
  /// Whose cancellation ends the wait. May be null.
  std::shared_ptr<rpc::Exchange> caller;
};

/// JSON-RPC with one connector, over whatever a subclass carries it on. Errors are `unavailable` if
/// the request was not acted on, and `disconnected` if it may have been. Their messages follow the
/// words "The connector NAME".
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  explicit Channel(Launch launch) : launch_(std::move(launch)) {}
  virtual ~Channel() = default;

  /// Returns a message that has a result or an error.
  Task<Message> request(Request request);
  Task<> notify(std::string method, Json params = Json::object());
  /// Lets go of the connector. Its tasks end a moment later.
  virtual void close() = 0;

  [[nodiscard]] const Launch& launch() const { return launch_; }
  /// False once it has died, hung or lost its session.
  [[nodiscard]] bool usable() const { return !retired_; }
  /// Whether a request that failed as `unavailable` is worth sending on a new channel.
  [[nodiscard]] bool expired() const { return expired_; }
  /// Counts the times that the connector has said that its tools changed.
  [[nodiscard]] std::uint64_t tool_changes() const { return tool_changes_; }
  void set_revision(std::string revision) { revision_ = std::move(revision); }
  [[nodiscard]] const std::string& revision() const { return revision_; }

 protected:
  using Id = std::uint64_t;

  /// `id` is 0 unless the message is a request.
  virtual Task<> transmit(Id id, Json message, egress::Headers headers, Deadline deadline) = 0;
  /// Nobody waits for the reply any more.
  virtual void forget(Id /*id*/) {}

  void receive(Message message);
  [[nodiscard]] bool awaits(Id id) const;
  /// Fails every request, now and later.
  void break_off(const Error& error);
  void expire() { retired_ = expired_ = true; }

 private:
  struct Waiter {
    Condition changed;
    std::optional<Message> reply;
    std::optional<Error> failure;

    [[nodiscard]] bool settled() const { return reply || failure; }
  };

  static Task<> carry(std::shared_ptr<Channel> self, Id id, Json message, egress::Headers headers,
                      Deadline deadline);
  void send_aside(Json message);
  void answer_server(const Json& request);
  void reject(Id id, const Error& error);

  Launch launch_;
  std::string revision_;
  std::map<Id, Waiter> waiters_;
  Id last_id_ = 0;
  std::uint64_t tool_changes_ = 0;
  std::size_t asides_ = 0;
  std::optional<Error> broken_;
  bool retired_ = false;
  bool expired_ = false;
};

/// Starts the connector's program.
std::shared_ptr<Channel> open_stdio_channel(Launch launch);
std::shared_ptr<Channel> open_http_channel(Launch launch);

}  // namespace sandkeep::connectors
