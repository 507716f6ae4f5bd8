#include "sandkeep/egress/stream.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <limits>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/chunks.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::size_t receive_bytes = 16 * kib;
constexpr std::size_t pipe_bytes = mib;
constexpr std::chrono::seconds linger_time{5};

/// How much a system call moved; nothing if it would have blocked.
std::optional<std::size_t> moved(ssize_t result) {
  if (result >= 0) return result;
  if (errno == EAGAIN) return std::nullopt;
  fail(ErrorCode::disconnected, "The connection broke: {}.",
       std::generic_category().message(errno));
}

std::optional<std::size_t> splice_some(int source, int sink, std::uint64_t count) {
  return moved(::splice(source, nullptr, sink, nullptr, std::min<std::uint64_t>(count, pipe_bytes),
                        SPLICE_F_NONBLOCK));
}

/// A stream holds a pipe only while bytes are in it, so idle connections cost none.
Pipe& spare_pipe() {
  static Pipe spare;
  return spare;
}

Pipe take_pipe() {
  if (spare_pipe().reader) return std::move(spare_pipe());
  Pipe pipe = make_pipe();
  // Past a user's quota this fails, and the smaller pipe serves.
  ::fcntl(pipe.writer.get(), F_SETPIPE_SZ, static_cast<int>(pipe_bytes));
  return pipe;
}

bool has_event(int fd, short event) {
  pollfd request{.fd = fd, .events = event};
  return ::poll(&request, 1, 0) > 0;
}

}  // namespace

void Stream::adopt(Fd socket) {
  if (aborted_) fail(ErrorCode::disconnected, "The connection was closed.");
  close();
  // A head and its body are written apart, which Nagle's rule would delay.
  const int enabled = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  socket_->assign(socket.release());
  socket_->native_non_blocking(true);
}

Task<std::optional<std::string>> Stream::connect(Fd socket, Peer peer) {
  if (!socket) co_return "this machine cannot use its kind of address";
  adopt(std::move(socket));
  int error = ::connect(fd(), peer.data(), peer.size()) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    error = ETIMEDOUT;
    if (co_await wait(Socket::wait_write, deadline_in(connect_timeout))) {
      socklen_t size = sizeof error;
      ::getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
  }
  if (error == 0) co_return std::nullopt;
  close();
  co_return std::generic_category().message(error);
}

void Stream::close() {
  if (socket_->is_open()) socket_->close();
  input_.clear();
}

void Stream::abort() {
  aborted_ = true;
  close();
}

void Stream::stop_writing() {
  ::shutdown(fd(), SHUT_WR);
}

bool Stream::is_quiet() const {
  return socket_->is_open() && input_.empty() && !has_event(fd(), POLLIN);
}

bool Stream::has_hung_up() const {
  return has_event(fd(), POLLRDHUP);
}

Task<bool> Stream::wait(Socket::wait_type event, Deadline deadline) {
  std::optional<asio::steady_timer> timer;
  if (deadline != never) {
    if (Deadline::clock::now() >= deadline) co_return false;
    timer.emplace(event_loop(), deadline).async_wait([socket = socket_](auto cancelled) {
      if (!cancelled && socket->is_open()) socket->cancel();
    });
  }
  const auto [error] = co_await socket_->async_wait(event, asio::as_tuple(asio::use_awaitable));
  if (!socket_->is_open()) fail(ErrorCode::disconnected, "The connection was closed.");
  last_active_ = Deadline::clock::now();
  co_return error != asio::error::operation_aborted || last_active_ < deadline;
}

Task<bool> Stream::receive(Deadline deadline) {
  if (!co_await wait(Socket::wait_read, deadline)) {
    fail(ErrorCode::unavailable, "No answer came in time.");
  }
  static std::array<char, receive_bytes> buffer;
  const auto count = moved(::recv(fd(), buffer.data(), buffer.size(), 0));
  input_.append(buffer.data(), count.value_or(0));
  co_return count != 0U;
}

Task<std::optional<std::string>> Stream::read_head(Deadline deadline) {
  std::size_t end = input_.find(end_of_head);
  while (end == std::string::npos && input_.size() < max_head_bytes) {
    const std::size_t searched = input_.size() - std::min(input_.size(), end_of_head.size());
    if (!co_await receive(deadline)) {
      if (input_.empty()) co_return std::nullopt;
      fail(ErrorCode::disconnected, "The connection closed in the middle of a header.");
    }
    end = input_.find(end_of_head, searched);
  }
  if (end > max_head_bytes - end_of_head.size()) {
    fail(ErrorCode::failed, "The headers are over the limit of {}.", format_size(max_head_bytes));
  }
  std::string head = input_.substr(0, end + end_of_head.size());
  input_.erase(0, head.size());
  co_return head;
}

Task<> Stream::write(std::string bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    co_await wait(Socket::wait_write);
    rest.remove_prefix(moved(::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL)).value_or(0));
  }
}

Task<> Stream::finish() {
  stop_writing();
  const Deadline deadline = deadline_in(linger_time);
  while (co_await receive(deadline)) input_.clear();
}

Task<> Stream::pass_body(Stream& sink, Framing framing) {
  if (framing.kind == Framing::Kind::until_closed) {
    co_await pass_bytes(sink, std::numeric_limits<std::uint64_t>::max());
  } else if (!co_await (framing.kind == Framing::Kind::chunked ? pass_chunks(sink)
                                                               : pass_bytes(sink, framing.size))) {
    fail(ErrorCode::disconnected, "The connection closed in the middle of a body.");
  }
}

Task<bool> Stream::pass_bytes(Stream& sink, std::uint64_t count) {
  std::string buffered = input_.substr(0, count);
  input_.erase(0, buffered.size());
  count -= buffered.size();
  co_await sink.write(std::move(buffered));

  // Through a pipe the bytes stay in the kernel, uncopied.
  while (count > 0) {
    co_await wait(Socket::wait_read);
    Pipe pipe = take_pipe();
    const auto received = splice_some(fd(), pipe.writer.get(), count);
    for (std::size_t held = received.value_or(0); held > 0;) {
      held -= splice_some(pipe.reader.get(), sink.fd(), held).value_or(0);
      if (held > 0) co_await sink.wait(Socket::wait_write);
    }
    spare_pipe() = std::move(pipe);
    if (received == 0U) co_return false;
    count -= received.value_or(0);
  }
  co_return true;
}

Task<bool> Stream::pass_chunks(Stream& sink) {
  ChunkFollower chunks;
  while (true) {
    co_await sink.write(chunks.feed(input_));
    if (chunks.done()) co_return true;
    if (!co_await pass_bytes(sink, chunks.take_rest_of_chunk())) co_return false;
    if (!co_await receive()) co_return false;
  }
}

}  // namespace sandkeep::egress
