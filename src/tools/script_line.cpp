#include "sandkeep/tools/script_line.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "sandkeep/base/error.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::size_t max_script_request = 4 * mib;
constexpr Duration script_patience = std::chrono::seconds(60);

}  // namespace

ScriptLine::ScriptLine(Fd socket)
    : socket_(event_loop(), asio::local::stream_protocol(), socket.release()) {}

void ScriptLine::be_patient() {
  patience_.expires_after(script_patience);
  patience_.async_wait([self = shared_from_this()](auto cancelled) {
    if (!cancelled) self->close();
  });
}

Task<std::string> ScriptLine::read_request() {
  be_patient();
  std::string request;
  std::string piece(64 * kib, '\0');
  while (!request.ends_with('\n')) {
    const auto [error, count] =
        co_await socket_.async_read_some(asio::buffer(piece), asio::as_tuple(asio::use_awaitable));
    if (error) fail(ErrorCode::invalid, "The request was cut short.");
    request.append(piece, 0, count);
    if (request.size() <= max_script_request) continue;
    fail(ErrorCode::invalid, "The call is over the limit of {}.", format_size(max_script_request));
  }
  patience_.cancel();
  co_return request;
}

std::shared_ptr<rpc::Exchange> ScriptLine::watch_caller() {
  const auto caller = std::make_shared<rpc::Exchange>();
  start(cancel_at_hang_up(shared_from_this(), caller));
  return caller;
}

Task<> ScriptLine::cancel_at_hang_up(std::shared_ptr<ScriptLine> self,
                                     std::shared_ptr<rpc::Exchange> caller) {
  char more = 0;
  co_await self->socket_.async_read_some(asio::buffer(&more, 1),
                                         asio::as_tuple(asio::use_awaitable));
  caller->cancelled = true;
  if (caller->on_cancel) caller->on_cancel();
}

Task<> ScriptLine::write(std::string bytes) {
  be_patient();
  co_await asio::async_write(socket_, asio::buffer(bytes), asio::use_awaitable);
}

void ScriptLine::close() {
  patience_.cancel();
  socket_.close();
}

}  // namespace sandkeep::tools
