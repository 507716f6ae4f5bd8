#pragma once

// Concurrent calls over one frame stream: from the CLI to the daemon, and from the daemon to an
// agent. An Error thrown by a handler is thrown again in its caller.

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "sandkeep/base/frames.hpp"

namespace sandkeep::rpc {

/// A handler's view of its caller.
struct Exchange {
  /// Sends a word on progress ahead of the reply.
  std::function<void(Json)> report = [](const Json&) {};
  /// Set by a handler whose work can be cancelled.
  std::function<void()> on_cancel;
  bool cancelled = false;
  /// The caller is gone. That alone cancels nothing.
  bool abandoned = false;

  /// Whether anyone will read the reply.
  [[nodiscard]] bool attended() const { return !cancelled && !abandoned; }
};

using Handler =
    std::function<Task<Frame>(std::string operation, Frame request, std::shared_ptr<Exchange>)>;

/// Answers calls until the peer leaves. Handlers still at work then run to their end.
Task<> serve(std::shared_ptr<FrameStream> stream, Handler handler);

/// Accepts connections on a listening socket for ever.
Task<> accept_each(Fd listener, std::function<void(Fd)> accepted);

/// A caller's view of a call.
class Observer {
 public:
  std::function<void(const Json&)> on_report;

  /// May come before the call is sent.
  void cancel();

 private:
  friend class Client;

  bool cancelled_ = false;
  std::function<void()> send_cancellation_;
};

/// Whether a peer may send words on progress.
enum class Reports : std::uint8_t { allowed, refused };

/// Hangs up on a peer that sends anything but what was asked for.
class Client : public std::enable_shared_from_this<Client> {
 public:
  static std::shared_ptr<Client> over(Fd socket, FrameLimits limits,
                                      Reports reports = Reports::allowed);

  /// Throws `unavailable` at `deadline`, and `disconnected` if the peer goes first.
  Task<Frame> call(std::string operation, Frame request = {}, Deadline deadline = never,
                   Observer* observer = nullptr);

  [[nodiscard]] bool connected() const { return connected_ && !stream_->peer_gone(); }
  /// What the peer did wrong, if that is what ended the connection.
  [[nodiscard]] const std::string& breach() const { return breach_; }
  void close() { stream_->close(); }
  /// Hangs up, and waits until the peer has too.
  Task<> hang_up(Deadline deadline);

 private:
  struct Call {
    Observer* observer = nullptr;
    Condition answered;
    std::optional<Frame> reply;
  };

  static Task<> listen(std::shared_ptr<Client> self);
  void dispatch(Frame frame);

  std::shared_ptr<FrameStream> stream_;
  std::map<std::uint64_t, Call> calls_;
  std::uint64_t last_id_ = 0;
  Reports reports_ = Reports::allowed;
  /// Calls that reached their deadline, and whose replies may still come.
  std::uint64_t overdue_ = 0;
  std::string breach_;
  bool connected_ = true;
  Condition disconnected_;
};

}  // namespace sandkeep::rpc
