#pragma once

// The wire format between sandkeep's own processes. A frame is two little-endian 32-bit lengths,
// then a JSON object, then raw bytes.

#include <list>
#include <memory>
#include <string>

#include <boost/asio/local/stream_protocol.hpp>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep {

struct Frame {
  Json body = Json::object();
  std::string payload;
};

/// What a stream accepts from its peer.
struct FrameLimits {
  std::size_t body = 0;
  std::size_t payload = 0;
  /// In one body. Each takes many times the memory of its text.
  std::size_t values = SIZE_MAX;
  /// If set, a large body waits its time at this rate, so that parsing cannot fill the event loop.
  std::size_t body_bytes_per_ms = 0;
};

class FrameStream : public std::enable_shared_from_this<FrameStream> {
 public:
  FrameStream(Fd socket, FrameLimits limits);

  /// Throws `disconnected` at the end of the stream, or for anything but a frame within limits.
  Task<Frame> receive();
  /// Why `receive` refused what came, if it did.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

  /// Queues the frame. If given, `attachment` travels with it, and nothing else may be queued.
  /// A failure to write closes the stream, which `receive` reports. Returns the frame's number.
  std::uint64_t send(const Frame& frame, const Fd& attachment = {});
  /// Takes a frame out of the queue, unless its turn has come.
  void withdraw(std::uint64_t number);

  /// The bytes of a frame that is partly received, and of those that are queued.
  [[nodiscard]] std::size_t held() const { return inbox_.size() + unsent_bytes_; }
  /// If set, it is asked as `held` grows large, and false closes the stream.
  std::function<bool()> may_hold_more;

  /// Whether the other end has been closed, even if nothing has tried to receive since.
  [[nodiscard]] bool peer_gone();
  /// Tells the peer that nothing more will be sent.
  void finish_sending();
  void close();

 private:
  struct Unsent {
    std::uint64_t number = 0;
    std::string bytes;
  };

  Task<> fill(std::size_t bytes, std::size_t read_ahead = 8 * kib);
  static Task<> flush(std::shared_ptr<FrameStream> self);

  asio::local::stream_protocol::socket socket_;
  FrameLimits limits_;
  std::string inbox_;
  std::list<Unsent> outbox_;
  std::size_t unsent_bytes_ = 0;
  std::uint64_t last_number_ = 0;
  std::string refusal_;
};

}  // namespace sandkeep
