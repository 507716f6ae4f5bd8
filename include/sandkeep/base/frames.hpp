#pragma once

// The wire format between sandkeep's own processes. A frame is two little-endian 32-bit lengths,
// then a JSON object, then raw bytes.

#include <deque>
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

/// The largest JSON part and payload that a stream accepts from its peer.
struct FrameLimits {
  std::size_t body = 0;
  std::size_t payload = 0;
};

class FrameStream : public std::enable_shared_from_this<FrameStream> {
 public:
  FrameStream(Fd socket, FrameLimits limits);

  /// Throws `disconnected` at the end of the stream, or for anything but a frame within limits.
  Task<Frame> receive();

  /// Queues the frame. If given, `attachment` travels with it, and nothing else may be queued.
  /// A failure to write closes the stream, which `receive` reports.
  void send(const Frame& frame, const Fd& attachment = {});

  /// Whether the other end has been closed, even if nothing has tried to receive since.
  [[nodiscard]] bool peer_gone();
  /// Tells the peer that nothing more will be sent.
  void finish_sending();
  void close();

 private:
  Task<> fill(std::size_t bytes, std::size_t read_ahead = 8 * kib);
  static Task<> flush(std::shared_ptr<FrameStream> self);

  asio::local::stream_protocol::socket socket_;
  FrameLimits limits_;
  std::string inbox_;
  std::deque<std::string> outbox_;
};

}  // namespace sandkeep
