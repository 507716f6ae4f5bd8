#include "sandkeep/base/frames.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/endian/buffers.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/parcels.hpp"

namespace sandkeep {
namespace {

/// Memory is taken this far ahead of what has arrived, whatever size the peer announced.
constexpr std::size_t largest_read = 256 * kib;
constexpr std::size_t largest_unpaced_body = 64 * kib;

struct FrameLengths {
  boost::endian::little_uint32_buf_t body;
  boost::endian::little_uint32_buf_t payload;
};

/// All that comes before the payload.
std::string encode_head(const Frame& frame) {
  const std::string body = dump_json(frame.body);
  FrameLengths lengths{};
  lengths.body = static_cast<std::uint32_t>(body.size());
  lengths.payload = static_cast<std::uint32_t>(frame.payload.size());
  return std::string(reinterpret_cast<const char*>(&lengths), sizeof lengths).append(body);
}

/// Sends what fits without waiting, and returns how much that was.
std::size_t send_now(int socket, std::string_view head, std::string_view payload,
                     const Fd& attachment) {
  return std::max<ssize_t>(send_parcel(socket, head, payload, attachment), 0);
}

}  // namespace

FrameStream::FrameStream(Fd socket, FrameLimits limits)
    : socket_(event_loop(), asio::local::stream_protocol(), socket.release()), limits_(limits) {
  // As far as the host allows: each time that the buffer fills costs two context switches.
  const int bytes = 2 * mib;
  ::setsockopt(socket_.native_handle(), SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

Task<Frame> FrameStream::receive() {
  FrameLengths lengths{};
  co_await fill(sizeof lengths);
  std::memcpy(&lengths, inbox_.data(), sizeof lengths);
  const std::size_t body = lengths.body.value();
  const std::size_t payload = lengths.payload.value();
  try {
    if (body > limits_.body || payload > limits_.payload) {
      fail(ErrorCode::invalid, "a message of {} is too large", format_size(body + payload));
    }
    const std::size_t size = sizeof lengths + body;
    co_await fill(size);
    if (limits_.body_bytes_per_ms > 0 && body > largest_unpaced_body) {
      co_await sleep_for(Duration(body / limits_.body_bytes_per_ms));
    }
    Frame frame{parse_json(std::string_view(inbox_).substr(sizeof lengths, body), limits_.values)};
    if (!frame.body.is_object()) fail(ErrorCode::invalid, "a message is not a JSON object");
    // What has not been read ahead of the payload is read straight into it.
    std::string following = inbox_.substr(std::min(inbox_.size(), size + payload));
    inbox_ = inbox_.substr(size, payload);
    co_await fill(payload, 0);
    frame.payload = std::exchange(inbox_, std::move(following));
    co_return frame;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disconnected) refusal_ = error.what();
    inbox_ = std::string();
    close();
    throw Error(ErrorCode::disconnected, error.what());
  }
}

Task<> FrameStream::fill(std::size_t bytes, std::size_t read_ahead) {
  std::size_t filled = inbox_.size();
  if (filled >= bytes) co_return;
  const std::size_t most = std::max(bytes, read_ahead);
  // Only addresses, until the pages are written.
  inbox_.reserve(most);
  while (filled < bytes) {
    inbox_.resize(std::min(most, filled + largest_read));
    if (may_hold_more && bytes > read_ahead && !may_hold_more()) {
      fail(ErrorCode::invalid, "too many large messages are under way at once");
    }
    const auto [error, count] = co_await socket_.async_read_some(
        asio::buffer(inbox_) + filled, asio::as_tuple(asio::use_awaitable));
    if (error) {
      inbox_.resize(filled);
      fail(ErrorCode::disconnected, "the connection closed");
    }
    filled += count;
  }
  inbox_.resize(filled);
}

std::uint64_t FrameStream::send(const Frame& frame, const Fd& attachment) {
  const std::uint64_t number = ++last_number_;
  if (!socket_.is_open()) return number;
  std::string head = encode_head(frame);
  const bool flushing = !outbox_.empty();
  const std::size_t sent =
      flushing ? 0 : send_now(socket_.native_handle(), head, frame.payload, attachment);
  if (sent == head.size() + frame.payload.size()) return number;
  const std::size_t of_head = std::min(sent, head.size());
  head.erase(0, of_head).append(frame.payload, sent - of_head);
  unsent_bytes_ += head.size();
  outbox_.push_back({number, std::move(head)});
  if (may_hold_more && !may_hold_more()) close();
  if (!flushing) start(flush(shared_from_this()));
  return number;
}

void FrameStream::withdraw(std::uint64_t number) {
  if (outbox_.empty() || outbox_.front().number == number) return;
  const auto frame = std::ranges::find(outbox_, number, &Unsent::number);
  if (frame == outbox_.end()) return;
  unsent_bytes_ -= frame->bytes.size();
  outbox_.erase(frame);
}

Task<> FrameStream::flush(std::shared_ptr<FrameStream> self) {
  for (; !self->outbox_.empty(); self->outbox_.pop_front()) {
    const auto [error, count] =
        co_await asio::async_write(self->socket_, asio::buffer(self->outbox_.front().bytes),
                                   asio::as_tuple(asio::use_awaitable));
    if (error) self->close();
    self->unsent_bytes_ -= self->outbox_.front().bytes.size();
  }
}

bool FrameStream::peer_gone() {
  pollfd state{.fd = socket_.native_handle(), .events = POLLRDHUP};
  return !socket_.is_open() || ::poll(&state, 1, 0) > 0;
}

void FrameStream::finish_sending() {
  ::shutdown(socket_.native_handle(), SHUT_WR);
}

void FrameStream::close() {
  if (socket_.is_open()) Fd(socket_.release()).close();
}

}  // namespace sandkeep
