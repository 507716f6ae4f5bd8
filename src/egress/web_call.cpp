#include "sandkeep/egress/web_call.hpp"

#include <array>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/egress/http_head.hpp"

namespace sandkeep::egress {
namespace {

using WebParser = boost::beast::http::response_parser<boost::beast::http::buffer_body>;
using Trust = std::shared_ptr<asio::ssl::context>;

constexpr std::size_t web_piece_bytes = 64 * kib;

Trust make_trust(const std::string& authorities) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  ::SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_verify_mode(asio::ssl::verify_peer);
  context->set_default_verify_paths();
  if (!authorities.empty()) context->add_certificate_authority(asio::buffer(authorities));
  return context;
}

/// Kept, since reading the system's certificates takes tens of milliseconds.
Task<Trust> trusting(fs::path ca_file) {
  static std::map<std::string, Trust> by_authorities;
  const std::string authorities = ca_file.empty() ? "" : read_file(ca_file);
  if (!by_authorities.contains(authorities)) {
    Trust made = co_await off_loop([&] { return make_trust(authorities); });
    by_authorities.emplace(authorities, std::move(made));
  }
  co_return by_authorities.at(authorities);
}

template <typename Value>
Task<Value> with_plain_errors(Task<Value> task) try {
  co_return co_await std::move(task);
} catch (const boost::system::system_error& error) {
  const bool late = error.code() == boost::beast::error::timeout;
  fail(ErrorCode::unavailable, "{}", late ? "no answer came in time" : error.code().message());
}

}  // namespace

class WebCall::Connection {
 public:
  Connection(WebServer server, Deadline deadline) : server_(std::move(server)) {
    stream_.expires_at(deadline);
  }

  Task<> connect() {
    const std::string& host = server_.authority.host;
    co_await reach({host, server_.authority.port.value_or(server_.tls ? https_port : http_port)});
    if (!server_.tls) co_return;
    trust_ = co_await trusting(server_.ca_file);
    auto& secured = secured_.emplace(stream_, *trust_);
    ::SSL_set_tlsext_host_name(secured.native_handle(), host.c_str());
    secured.set_verify_callback(asio::ssl::host_name_verification(host));
    co_await secured.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable);
  }

  Task<unsigned> round_trip(std::string request) {
    refuse_if_aborted();
    const auto bytes = asio::buffer(request);
    co_await (secured_ ? asio::async_write(*secured_, bytes, asio::use_awaitable)
                       : asio::async_write(stream_, bytes, asio::use_awaitable));
    for (;;) {
      parser_ = std::make_unique<WebParser>();
      parser_->header_limit(max_head_bytes);
      parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
      parser_->skip(request.starts_with("CONNECT"));
      while (!parser_->is_header_done()) co_await advance();
      if (const unsigned status = parser_->get().result_int(); status >= 200) co_return status;
    }
  }

  Task<std::string> read_piece() {
    std::string piece(web_piece_bytes, '\0');
    auto& body = parser_->get().body();
    body.data = piece.data();
    body.size = piece.size();
    while (!parser_->is_done() && body.size == piece.size()) co_await advance();
    piece.resize(piece.size() - body.size);
    co_return piece;
  }

  [[nodiscard]] const WebServer& server() const { return server_; }
  [[nodiscard]] std::string header(std::string_view name) const { return parser_->get()[name]; }

  void abort() {
    aborted_ = true;
    stream_.close();
  }

 private:
  void refuse_if_aborted() const {
    if (aborted_) fail(ErrorCode::unavailable, "the request was given up");
  }

  Task<> reach(Endpoint endpoint) {
    const UpstreamServer* proxy = nullptr;
    if (!is_loopback_host(endpoint.host)) {
      proxy = server_.upstream.server_for(endpoint, Traffic::tunnel);
    }
    const Endpoint first = proxy ? Endpoint{proxy->host, proxy->port} : endpoint;
    asio::ip::tcp::resolver resolver(event_loop());
    const auto addresses = co_await resolver.async_resolve(first.host, std::to_string(first.port),
                                                           asio::use_awaitable);
    refuse_if_aborted();
    co_await stream_.async_connect(addresses, asio::use_awaitable);
    stream_.socket().set_option(asio::ip::tcp::no_delay(true));
    if (proxy == nullptr) co_return;
    if (const unsigned status = co_await round_trip(tunnel_request(endpoint, *proxy));
        status != 200) {
      fail(ErrorCode::unavailable, "the host's proxy answered {}", status);
    }
  }

  /// Parses some more of the response, reading only if what is at hand is not enough.
  Task<> advance() {
    refuse_if_aborted();
    boost::system::error_code error = boost::beast::http::error::need_more;
    if (input_.size() > 0) input_.consume(parser_->put(input_.data(), error = {}));
    if (error == boost::beast::http::error::need_more) {
      const auto room = input_.prepare(web_piece_bytes);
      const auto token = asio::as_tuple(asio::use_awaitable);
      const auto [failure, count] = co_await (secured_ ? secured_->async_read_some(room, token)
                                                       : stream_.async_read_some(room, token));
      input_.commit(count);
      error = failure;
      const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
      if (closed && parser_->is_header_done()) parser_->put_eof(error = {});
    }
    if (error && error != boost::beast::http::error::need_buffer) {
      throw boost::system::system_error(error);
    }
  }

  WebServer server_;
  boost::beast::tcp_stream stream_{event_loop()};
  Trust trust_;
  std::optional<asio::ssl::stream<boost::beast::tcp_stream&>> secured_;
  boost::beast::flat_buffer input_{max_head_bytes + 2 * web_piece_bytes};
  std::unique_ptr<WebParser> parser_;
  bool aborted_ = false;
};

WebCall::WebCall(WebServer server, Deadline deadline)
    : connection_(std::make_unique<Connection>(std::move(server), deadline)) {}

WebCall::~WebCall() = default;

Task<> WebCall::connect() {
  return with_plain_errors(connection_->connect());
}

Task<unsigned> WebCall::send(std::string method, std::string target, Headers headers,
                             std::string body) {
  headers.insert({{"Host", connection_->server().authority.text()},
                  {"User-Agent", "sandkeep/" SANDKEEP_VERSION},
                  {"Connection", "close"}});
  if (!body.empty()) headers["Content-Length"] = std::to_string(body.size());
  std::string request = fmt::format("{} {} HTTP/1.1\r\n", method, target.empty() ? "/" : target);
  for (const auto& [name, value] : headers) {
    if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' '; })) {
      fail(ErrorCode::invalid, "the header {} has a line break or a control character", name);
    }
    request += fmt::format("{}: {}\r\n", name, value);
  }
  return with_plain_errors(connection_->round_trip(std::move(request.append("\r\n").append(body))));
}

std::string WebCall::header(std::string_view name) const {
  return connection_->header(name);
}

Task<std::string> WebCall::read_piece() {
  return with_plain_errors(connection_->read_piece());
}

Task<std::string> WebCall::read_body(std::size_t limit) {
  std::string body;
  while (body.size() <= limit) {
    const std::string piece = co_await read_piece();
    if (piece.empty()) break;
    body += piece;
  }
  co_return body;
}

void WebCall::abort() {
  connection_->abort();
}

}  // namespace sandkeep::egress
