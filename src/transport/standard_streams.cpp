#include "sandkeep/transport/standard_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include <climits>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"

namespace sandkeep::transport {
namespace {

constexpr std::size_t max_unread_replies = 16;

/// A descriptor that is readable whenever `stream` is ready. Empty for a file, which always is.
Fd stand_in_for(int stream, std::uint32_t events) {
  Fd watcher(check(::epoll_create1(EPOLL_CLOEXEC), "watch a standard stream"));
  epoll_event wanted{.events = events};
  return ::epoll_ctl(watcher.get(), EPOLL_CTL_ADD, stream, &wanted) == 0 ? std::move(watcher)
                                                                         : Fd();
}

bool is_ready(int stream, short events) {
  pollfd state{.fd = stream, .events = events};
  return ::poll(&state, 1, 0) > 0;
}

}  // namespace

Task<> StandardStreams::read_all(std::function<void(std::string_view)> consume) {
  ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, mib);  // A long message then needs fewer context switches.
  const Fd input = stand_in_for(STDIN_FILENO, EPOLLIN);
  std::string bytes(256 * kib, '\0');
  for (;;) {
    co_await outbox_shrank_.wait([&] { return outbox_.size() < max_unread_replies; });
    if (input) {
      co_await readable(input.get());
    } else {
      co_await sleep_for(Duration::zero());
    }
    if (!is_ready(STDIN_FILENO, POLLIN)) continue;
    const ssize_t count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, bytes.data(), bytes.size()));
    if (count <= 0) co_return;
    consume({bytes.data(), static_cast<std::size_t>(count)});
  }
}

void StandardStreams::write(std::string bytes) {
  outbox_.push_back(std::move(bytes));
  if (outbox_.size() > 1) return;
  write_what_fits();
  if (!outbox_.empty()) start(write_the_rest());
}

void StandardStreams::write_what_fits() {
  while (!outbox_.empty() && is_ready(STDOUT_FILENO, POLLOUT)) {
    // A stream that is ready has room for at least this much.
    const std::string_view piece = std::string_view(outbox_.front()).substr(written_, PIPE_BUF);
    write_all(STDOUT_FILENO, piece, "standard output");
    written_ += piece.size();
    if (written_ < outbox_.front().size()) continue;
    outbox_.pop_front();
    written_ = 0;
  }
}

Task<> StandardStreams::write_the_rest() {
  const Fd output = stand_in_for(STDOUT_FILENO, EPOLLOUT);
  while (!outbox_.empty()) {
    co_await readable(output.get());
    write_what_fits();
    outbox_shrank_.notify_all();
  }
}

Task<> StandardStreams::drain() {
  co_await outbox_shrank_.wait([&] { return outbox_.empty(); });
}

}  // namespace sandkeep::transport
