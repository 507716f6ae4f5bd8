#include "sandkeep/accounts/fetch_json.hpp"

#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::accounts {
namespace {

namespace beast = boost::beast;
using Answer = beast::http::response<beast::http::string_body>;

template <typename Stream>
Task<Answer> round_trip(Stream& stream, std::string request) {
  co_await asio::async_write(stream, asio::buffer(request), asio::use_awaitable);
  beast::flat_buffer buffer;
  beast::http::response_parser<beast::http::string_body> parser;
  parser.header_limit(64 * kib);
  parser.body_limit(mib);
  parser.skip(request.starts_with("CONNECT"));
  // Beast applies the limit to a Content-Length only if the header is read by itself.
  co_await beast::http::async_read_header(stream, buffer, parser, asio::use_awaitable);
  co_await beast::http::async_read(stream, buffer, parser, asio::use_awaitable);
  co_return parser.release();
}

Task<> reach(beast::tcp_stream& stream, egress::Endpoint endpoint) {
  const egress::Upstream upstream = egress::Upstream::from_environment();
  const egress::UpstreamServer* proxy = nullptr;
  if (!egress::is_loopback_host(endpoint.host)) {
    proxy = upstream.server_for(endpoint, egress::Traffic::tunnel);
  }
  const egress::Endpoint first = proxy ? egress::Endpoint{proxy->host, proxy->port} : endpoint;
  asio::ip::tcp::resolver resolver(event_loop());
  const auto addresses =
      co_await resolver.async_resolve(first.host, std::to_string(first.port), asio::use_awaitable);
  co_await stream.async_connect(addresses, asio::use_awaitable);
  if (proxy == nullptr) co_return;
  const Answer answer =
      co_await round_trip(stream, fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n",
                                              endpoint.text(), proxy->authorization_line()));
  if (answer.result_int() != 200) {
    fail(ErrorCode::unavailable, "the host's proxy answered {}", answer.result_int());
  }
}

asio::ssl::context trusting(const fs::path& ca_file) {
  asio::ssl::context context(asio::ssl::context::tls_client);
  ::SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  context.set_default_verify_paths();
  if (!ca_file.empty()) context.add_certificate_authority(asio::buffer(read_file(ca_file)));
  return context;
}

Task<Answer> get(config::SecureUrl url, fs::path ca_file, Deadline deadline) {
  std::string request = fmt::format(
      "GET {} HTTP/1.1\r\nHost: {}\r\nAccept: application/json\r\n"
      "User-Agent: sandkeep/" SANDKEEP_VERSION "\r\nConnection: close\r\n\r\n",
      url.target.empty() ? "/" : url.target, url.authority.text());
  beast::tcp_stream stream(event_loop());
  stream.expires_at(deadline);
  co_await reach(stream, url.endpoint());
  if (!url.tls) co_return co_await round_trip(stream, std::move(request));

  // Reading the system's certificates takes tens of milliseconds.
  asio::ssl::context context = co_await off_loop([&] { return trusting(ca_file); });
  asio::ssl::stream<beast::tcp_stream&> secured(stream, context);
  ::SSL_set_tlsext_host_name(secured.native_handle(), url.authority.host.c_str());
  secured.set_verify_callback(asio::ssl::host_name_verification(url.authority.host));
  co_await secured.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable);
  co_return co_await round_trip(secured, std::move(request));
}

}  // namespace

Task<Json> fetch_json(config::SecureUrl url, fs::path ca_file, Deadline deadline) {
  const std::string address = url.origin() + url.target;
  Answer answer;
  try {
    answer = co_await get(std::move(url), std::move(ca_file), deadline);
  } catch (const boost::system::system_error& error) {
    fail(ErrorCode::unavailable, "cannot get {}: {}", address, error.code().message());
  }
  if (answer.result_int() != 200) {
    fail(ErrorCode::not_found, "{} answered {}", address, answer.result_int());
  }
  if (!Json::accept(answer.body()) || !parse_json(answer.body()).is_object()) {
    fail(ErrorCode::not_found, "{} is not a JSON object", address);
  }
  co_return parse_json(answer.body());
}

}  // namespace sandkeep::accounts
