#include "sandkeep/web/wire.hpp"

#include <poll.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::web {
namespace {

using asio::ip::tcp;

constexpr auto with_error = asio::as_tuple(asio::use_awaitable);
constexpr std::size_t write_part_bytes = 256 * kib;
constexpr std::chrono::seconds write_patience{60};
constexpr std::chrono::seconds lingering{5};

}  // namespace

struct TlsContext : asio::ssl::context {
  TlsContext() : context(tls_server) {}
};

Certificate::Certificate(fs::path chain, fs::path key)
    : chain_(std::move(chain)), key_(std::move(key)) {
  load_if_changed();
}

void Certificate::load_if_changed() try {
  const std::pair written(fs::last_write_time(chain_), fs::last_write_time(key_));
  if (std::exchange(loaded_, written) == written && context_) return;
  auto context = std::make_shared<TlsContext>();
  ::SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // Without this, OpenSSL would ask for a locked key's password at the terminal.
  context->set_password_callback([](auto, auto) { return std::string(); });
  context->use_certificate_chain_file(chain_);
  context->use_private_key_file(key_, asio::ssl::context::pem);
  if (::SSL_CTX_check_private_key(context->native_handle()) != 1) {
    fail(ErrorCode::invalid, "they are not a pair");
  }
  context_ = std::move(context);
} catch (const std::exception& error) {
  fail(ErrorCode::invalid, "cannot use the certificate {} with the key {}: {}", chain_.native(),
       key_.native(), error.what());
}

std::shared_ptr<TlsContext> Certificate::current() {
  try {
    load_if_changed();
  } catch (const Error& error) {
    sandbox::log_warning(error.what());
  }
  return context_;
}

struct Wire::Streams {
  tcp::socket socket{event_loop()};
  std::shared_ptr<TlsContext> context;
  std::optional<asio::ssl::stream<tcp::socket&>> tls;

  auto read_some(asio::mutable_buffer space) {
    return tls ? tls->async_read_some(space, with_error)
               : socket.async_read_some(space, with_error);
  }

  auto write(asio::const_buffer bytes) {
    return tls ? asio::async_write(*tls, bytes, with_error)
               : asio::async_write(socket, bytes, asio::transfer_exactly(bytes.size()), with_error);
  }
};

Wire::Wire(Fd socket, Certificate* certificate) : streams_(std::make_unique<Streams>()) {
  tcp::socket& own = streams_->socket;
  // Asio needs the family only to open a socket, and this one is open.
  own.assign(tcp::v6(), socket.release());
  own.set_option(tcp::no_delay(true));
  boost::system::error_code ignored;
  peer_ = own.remote_endpoint(ignored).address().to_string();
  if (certificate == nullptr) return;
  streams_->context = certificate->current();
  streams_->tls.emplace(own, *streams_->context);
}

Wire::~Wire() = default;

bool Wire::secure() const {
  return streams_->tls.has_value();
}

Task<bool> Wire::shake_hands(Deadline deadline) {
  if (!secure()) co_return true;
  deadline_ = deadline;
  const auto [error] =
      co_await streams_->tls->async_handshake(asio::ssl::stream_base::server, with_error);
  deadline_ = never;
  co_return !error;
}

Task<bool> Wire::read(std::string& bytes, std::size_t most, Deadline deadline) {
  timed_out_ = Deadline::clock::now() >= deadline;
  if (timed_out_) co_return false;
  const std::size_t held = bytes.size();
  bytes.resize(held + most);
  deadline_ = deadline;
  const auto [error, count] = co_await streams_->read_some(asio::buffer(bytes) + held);
  deadline_ = never;
  bytes.resize(held + count);
  co_return count > 0;
}

Task<bool> Wire::write(std::string_view bytes) {
  while (!bytes.empty()) {
    deadline_ = deadline_in(write_patience);
    const auto [error, count] = co_await streams_->write(asio::buffer(bytes, write_part_bytes));
    deadline_ = never;
    if (error) {
      close();
      co_return false;
    }
    bytes.remove_prefix(count);
  }
  co_return true;
}

Task<> Wire::hang_up() {
  const Deadline deadline = deadline_ = deadline_in(lingering);
  if (secure()) {
    // Marked so, OpenSSL sends its farewell without waiting for the client's.
    ::SSL_set_shutdown(streams_->tls->native_handle(), SSL_RECEIVED_SHUTDOWN);
    co_await streams_->tls->async_shutdown(with_error);
    streams_->tls.reset();
  }
  ::shutdown(streams_->socket.native_handle(), SHUT_WR);
  std::string dropped;
  while (co_await read(dropped, 64 * kib, deadline)) dropped.clear();
  close();
}

void Wire::close() {
  if (streams_->socket.is_open()) streams_->socket.close();
}

void Wire::enforce_deadline(Deadline now) {
  if (now < deadline_ || !streams_->socket.is_open()) return;
  timed_out_ = true;
  streams_->socket.cancel();
}

bool Wire::peer_gone() {
  pollfd watched{.fd = streams_->socket.native_handle(), .events = POLLRDHUP};
  return watched.fd < 0 || ::poll(&watched, 1, 0) > 0;
}

}  // namespace sandkeep::web
