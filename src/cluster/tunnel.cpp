#include "sandkeep/cluster/tunnel.hpp"

#include <algorithm>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/egress/route.hpp"

namespace sandkeep::cluster {
namespace {

using asio::ip::tcp;

constexpr auto with_error = asio::as_tuple(asio::use_awaitable);
constexpr std::size_t least_key_bytes = 32;

/// Where a connection keeps its key. Asio uses OpenSSL's ordinary place for such data.
int key_slot() {
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

unsigned give_key(SSL* tls, const char* /*identity*/, unsigned char* space, unsigned size) {
  const auto& key = *static_cast<const std::string*>(::SSL_get_ex_data(tls, key_slot()));
  return key.copy(reinterpret_cast<char*>(space), size);
}

unsigned give_identity_and_key(SSL* tls, const char* hint, char* identity, unsigned identity_size,
                               unsigned char* space, unsigned size) {
  identity[std::string_view("sandkeep").copy(identity, identity_size - 1)] = '\0';
  return give_key(tls, hint, space, size);
}

asio::ssl::context& tls_context() {
  static asio::ssl::context context = [] {
    asio::ssl::context made(asio::ssl::context::tlsv13);
    SSL_CTX* const settings = made.native_handle();
    // A key from these callbacks goes with SHA-256.
    ::SSL_CTX_set_ciphersuites(settings, "TLS_AES_128_GCM_SHA256");
    ::SSL_CTX_set_psk_client_callback(settings, give_identity_and_key);
    ::SSL_CTX_set_psk_server_callback(settings, give_key);
    ::SSL_CTX_set_num_tickets(settings, 0);
    return made;
  }();
  return context;
}

class Tunnel : public std::enable_shared_from_this<Tunnel> {
 public:
  Tunnel(Fd socket, std::string key) : key_(std::move(key)) {
    // Asio needs the family only to open a socket, and this one is open.
    outer_.next_layer().assign(tcp::v6(), socket.release());
    outer_.next_layer().set_option(tcp::no_delay(true));
    ::SSL_set_ex_data(outer_.native_handle(), key_slot(), &key_);
  }

  /// Connects to `server`, or without one, answers a client. Returns why that failed, if it did.
  Task<std::string> establish(std::optional<tcp::endpoint> server) {
    start(close_when_silent(shared_from_this()));
    boost::system::error_code error;
    if (server) std::tie(error) = co_await outer_.next_layer().async_connect(*server, with_error);
    const bool connected = !error;
    if (connected) {
      // No authority is trusted, so a server cannot show a certificate in place of the key.
      if (server) outer_.set_verify_mode(asio::ssl::verify_peer);
      using Role = asio::ssl::stream_base;
      std::tie(error) =
          co_await outer_.async_handshake(server ? Role::client : Role::server, with_error);
    }
    if (!error) co_return "";
    const bool timed_out = !outer_.next_layer().is_open();
    close();
    if (timed_out) co_return "it does not answer";
    co_return connected ? "it has another key or number, or has just stopped" : error.message();
  }

  Fd open() {
    auto [ours, theirs] = make_socket_pair();
    inner_.assign(asio::local::stream_protocol(), ours.release());
    start(pump(shared_from_this(), outer_, inner_));
    start(pump(shared_from_this(), inner_, outer_));
    return std::move(theirs);
  }

 private:
  template <typename From, typename To>
  static Task<> pump(std::shared_ptr<Tunnel> self, From& from, To& to) {
    std::string space(64 * kib, '\0');
    for (;;) {
      const auto [ended, count] = co_await from.async_read_some(asio::buffer(space), with_error);
      if (ended) break;
      if constexpr (std::is_same_v<From, decltype(outer_)>) self->silence_ = {};
      const auto [failed, sent] = co_await asio::async_write(
          to, asio::buffer(space, count), asio::transfer_exactly(count), with_error);
      if (failed) break;
    }
    self->close();
  }

  /// It counts its own waits, so that a pause of this process is not blamed on the other.
  static Task<> close_when_silent(std::shared_ptr<Tunnel> self) {
    constexpr Duration step{1000};
    while (self->outer_.next_layer().is_open()) {
      co_await sleep_for(step);
      self->silence_ += step;
      const Duration patience = self->inner_.is_open() ? longest_silence : dial_patience;
      if (self->silence_ >= patience) self->close();
    }
  }

  void close() {
    boost::system::error_code ignored;
    std::ignore = outer_.next_layer().close(ignored);
    std::ignore = inner_.close(ignored);
  }

  std::string key_;
  asio::ssl::stream<tcp::socket> outer_{event_loop(), tls_context()};
  asio::local::stream_protocol::socket inner_{event_loop()};
  Duration silence_{};
};

}  // namespace

std::string key_for(config::Ordinal replica, const config::SecretSource& shared_key) {
  const std::string secret = shared_key.read();
  if (secret.size() < least_key_bytes) {
    fail(ErrorCode::invalid,
         "the key in [cluster] must have at least {} characters; `openssl rand -hex 32` makes one",
         least_key_bytes);
  }
  return hmac_sha256(secret, fmt::format("sandkeep hop 1 to replica {}", replica));
}

Fd listen_for_peers(const egress::Endpoint& place) try {
  const tcp::endpoint own(asio::ip::make_address(place.host), place.port);
  tcp::acceptor acceptor(event_loop(), own.protocol(), egress::socket_for(own).release());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(own);
  acceptor.listen();
  acceptor.non_blocking(true);
  return Fd(acceptor.release());
} catch (const boost::system::system_error& error) {
  fail(ErrorCode::failed, "cannot listen for other replicas on {}: {}", place.text(),
       error.code().message());
}

Task<Fd> dial_peer(egress::Endpoint address, std::string key) {
  const std::vector<egress::Peer> places =
      co_await off_loop([&] { return egress::resolve(address.host, address.port); });
  std::string reason = "its name does not resolve";
  for (const egress::Peer& place : places) {
    Fd socket = egress::socket_for(place);
    if (!socket) continue;
    const auto tunnel = std::make_shared<Tunnel>(std::move(socket), key);
    reason = co_await tunnel->establish(place);
    if (reason.empty()) co_return tunnel->open();
  }
  fail(ErrorCode::unavailable, "{}", reason);
}

Task<Fd> admit_peer(Fd socket, std::string key) {
  const auto tunnel = std::make_shared<Tunnel>(std::move(socket), std::move(key));
  const std::string refusal = co_await tunnel->establish(std::nullopt);
  co_return refusal.empty() ? tunnel->open() : Fd();
}

}  // namespace sandkeep::cluster
