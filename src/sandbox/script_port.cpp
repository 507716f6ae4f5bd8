#include "sandkeep/sandbox/script_port.hpp"

#include <sys/socket.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/sockets.hpp"

namespace sandkeep::sandbox {

Fd listen_for_scripts() try { return listen_on(script_address); } catch (const Error&) {
  return {};
}

/// Shared by the port's tasks, which end after the port does.
class ScriptPort::Acceptor {
 public:
  Acceptor(Fd listener, Attendant attendant)
      : listener_(event_loop(), listener.release()), attendant_(std::move(attendant)) {}

  void close() { listener_.close(); }

  static Task<> accept(std::shared_ptr<Acceptor> self) {
    for (;;) {
      co_await self->freed_.wait([&] { return self->connections_ < max_connections; });
      co_await self->listener_.async_wait(asio::posix::descriptor_base::wait_read,
                                          asio::as_tuple(asio::use_awaitable));
      if (!self->listener_.is_open()) co_return;
      Fd connection(::accept4(self->listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
      if (connection) {
        ++self->connections_;
        start(attend(self, self->attendant_(std::move(connection))));
      } else if (errno != EAGAIN) {
        co_await sleep_for(Duration(100));  // Out of descriptors; the peer stays in the queue.
      }
    }
  }

 private:
  /// What fails here is the script's own connection, and nobody else's concern.
  static Task<> attend(std::shared_ptr<Acceptor> self, Task<> attendance) {
    co_await failure_of(std::move(attendance));
    --self->connections_;
    self->freed_.notify_all();
  }

  asio::posix::stream_descriptor listener_;
  Attendant attendant_;
  std::size_t connections_ = 0;
  Condition freed_;
};

ScriptPort::ScriptPort(Fd listener, Attendant attendant)
    : acceptor_(std::make_shared<Acceptor>(std::move(listener), std::move(attendant))) {
  start(Acceptor::accept(acceptor_));
}

ScriptPort::~ScriptPort() {
  acceptor_->close();
}

}  // namespace sandkeep::sandbox
