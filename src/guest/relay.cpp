#include "sandkeep/guest/relay.hpp"

#include <sys/socket.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "sandkeep/base/async.hpp"

namespace sandkeep::guest {
namespace {

using RelayEnd = std::shared_ptr<asio::posix::stream_descriptor>;

/// A failure ends only this direction: the other may still hold the answer that explains it.
Task<> relay_one_way(RelayEnd source, RelayEnd sink) {
  constexpr std::size_t largest_buffer = 256 * kib;
  const auto as_values = asio::as_tuple(asio::use_awaitable);
  std::string buffer(4 * kib, '\0');
  for (;;) {
    const auto [ended, count] = co_await source->async_read_some(asio::buffer(buffer), as_values);
    if (ended) break;
    const auto [broken, sent] =
        co_await asio::async_write(*sink, asio::buffer(buffer, count), as_values);
    if (broken) break;
    if (count == buffer.size()) buffer.resize(std::min(2 * count, largest_buffer));
  }
  ::shutdown(sink->native_handle(), SHUT_WR);
}

}  // namespace

void start_relay(Fd first, Fd second) {
  const auto one = std::make_shared<RelayEnd::element_type>(event_loop(), first.release());
  const auto other = std::make_shared<RelayEnd::element_type>(event_loop(), second.release());
  start(relay_one_way(one, other));
  start(relay_one_way(other, one));
}

}  // namespace sandkeep::guest
