#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "sandkeep/base/async.hpp"
#include "sandkeep/egress/http_head.hpp"
#include "sandkeep/egress/route.hpp"

namespace sandkeep::egress {

/// One side of a proxied connection. Every read and write first goes back to the event loop, so a
/// fast peer cannot keep it. Failures throw Error.
class Stream {
 public:
  /// Replaces the current connection, if any.
  void adopt(Fd socket);
  /// Likewise. Returns why it could not connect, or nothing.
  Task<std::optional<std::string>> connect(Fd socket, Peer peer);
  void close();
  /// Closes for good: whatever waits on this stream, now or later, fails.
  void abort();
  void stop_writing();

  /// Nothing if the peer closes before the head's first byte.
  Task<std::optional<std::string>> read_head(Deadline deadline = never);
  Task<> write(std::string bytes);
  /// Forwards one message's body.
  Task<> pass_body(Stream& sink, Framing framing);
  /// Lets the peer read all that was written: closing with unread input would reset it.
  Task<> finish();

  /// Open, with nothing to read.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] bool has_hung_up() const;
  [[nodiscard]] Deadline last_active() const { return last_active_; }

 private:
  using Socket = asio::posix::stream_descriptor;

  [[nodiscard]] int fd() const { return socket_->native_handle(); }
  /// False at `deadline`.
  Task<bool> wait(Socket::wait_type event, Deadline deadline = never);
  /// Adds to `input_`. False once the peer has closed.
  Task<bool> receive(Deadline deadline = never);
  /// False if the peer closes before `count` bytes.
  Task<bool> pass_bytes(Stream& sink, std::uint64_t count);
  Task<bool> pass_chunks(Stream& sink);

  std::shared_ptr<Socket> socket_ = std::make_shared<Socket>(event_loop());
  std::string input_;
  Deadline last_active_ = Deadline::clock::now();
  bool aborted_ = false;
};

}  // namespace sandkeep::egress
