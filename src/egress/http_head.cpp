#include "sandkeep/egress/http_head.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "sandkeep/base/error.hpp"

namespace sandkeep::egress {
namespace {

namespace http = boost::beast::http;
using boost::beast::iequals;

/// The hop-by-hop fields, and those that the proxy writes itself.
constexpr std::array unforwarded_fields{
    http::field::connection,
    http::field::content_length,
    http::field::host,
    http::field::keep_alive,
    http::field::proxy_authenticate,
    http::field::proxy_authorization,
    http::field::proxy_connection,
    http::field::te,
    http::field::trailer,
    http::field::transfer_encoding,
    http::field::upgrade,
};

std::string end_to_end_fields(http::fields fields) {
  const std::string connection(fields[http::field::connection]);
  for (const auto name : http::token_list(connection)) fields.erase(name);
  std::string lines;
  for (const auto& field : fields) {
    if (std::ranges::find(unforwarded_fields, field.name()) != unforwarded_fields.end()) continue;
    lines.append(field.name_string()).append(": ").append(field.value()).append("\r\n");
  }
  return lines;
}

template <bool is_request>
Head read_head(http::parser<is_request, http::empty_body>& parser, std::string_view text) {
  const auto reject = [](std::string_view reason) {
    fail(ErrorCode::failed, "The {} is not valid HTTP: {}.",
         is_request ? "request" : "server's answer", reason);
  };
  parser.header_limit(max_head_bytes);
  parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  boost::system::error_code error;
  parser.put(boost::asio::buffer(text), error);
  if (error) reject(error.message());

  const auto& message = parser.get();
  Head head{.fields = end_to_end_fields(message), .keep_alive = message.keep_alive()};
  if (parser.upgrade()) head.upgrade = message[http::field::upgrade];
  if (const auto codings = message.count(http::field::transfer_encoding)) {
    if (codings > 1 || !iequals(message[http::field::transfer_encoding], "chunked") ||
        message.version() < 11) {
      reject("its Transfer-Encoding must be just chunked, in HTTP/1.1");
    }
    head.fields += "Transfer-Encoding: chunked\r\n";
    head.body.kind = Framing::Kind::chunked;
  } else if (const auto size = parser.content_length()) {
    head.fields += fmt::format("Content-Length: {}\r\n", *size);
    if (*size > 0) head.body = {.kind = Framing::Kind::sized, .size = *size};
  } else if (!is_request) {
    head.body.kind = Framing::Kind::until_closed;
  }
  return head;
}

void read_target(RequestHead& request, std::string_view target) {
  constexpr std::string_view scheme = "http://";
  const bool plain = request.traffic() == Traffic::plain_http;
  if (plain) {
    if (!iequals(target.substr(0, scheme.size()), scheme)) {
      fail(ErrorCode::invalid,
           "This is the sandbox's proxy: ask it for a whole http:// URL, or use CONNECT.");
    }
    target.remove_prefix(scheme.size());
    const auto path = std::min(target.find_first_of("/?#"), target.size());
    request.path = target.substr(path);
    if (!request.path.starts_with('/')) request.path.insert(0, "/");
    target = target.substr(0, path);
    // apt leaves a login in the URL, besides sending it as a header.
    target.remove_prefix(target.rfind('@') + 1);
  }
  const auto authority = parse_authority(target);
  if (!authority || (!plain && !authority->port)) {
    fail(ErrorCode::invalid, "The request names no valid host and port.");
  }
  request.destination = {.host = authority->host, .port = authority->port.value_or(http_port)};
}

std::string host_field(const Endpoint& destination) {
  return destination.port == http_port ? Authority{.host = destination.host}.text()
                                       : destination.text();
}

std::string connection_lines(std::string_view upgrade, bool keep_alive) {
  if (!upgrade.empty()) return fmt::format("Connection: upgrade\r\nUpgrade: {}\r\n", upgrade);
  return keep_alive ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
}

}  // namespace

RequestHead RequestHead::parse(std::string_view text) {
  http::request_parser<http::empty_body> parser;
  RequestHead request{read_head(parser, text)};
  request.method = parser.get().method_string();
  request.old_version = parser.get().version() < 11;
  // Some clients offer this with every request, and do as well without it.
  if (iequals(request.upgrade, "h2c")) request.upgrade.clear();
  // An upstream proxy would echo the request, with its password.
  if (iequals(request.method, "TRACE")) fail(ErrorCode::invalid, "TRACE is not forwarded.");
  read_target(request, parser.get().target());
  return request;
}

Traffic RequestHead::traffic() const {
  return iequals(method, "CONNECT") ? Traffic::tunnel : Traffic::plain_http;
}

bool RequestHead::repeatable() const {
  return (method == "GET" || method == "HEAD") && body.kind == Framing::Kind::none &&
         upgrade.empty();
}

std::string RequestHead::forwarded(const std::optional<UpstreamServer>& via) const {
  // Host follows the checked destination: on a shared server another Host is another site.
  return fmt::format("{} {}{} HTTP/1.{}\r\nHost: {}\r\n{}{}{}\r\n", method,
                     via ? plain_origin(destination) : "", path, old_version ? 0 : 1,
                     host_field(destination), fields, via ? via->authorization_line() : "",
                     connection_lines(upgrade, repeatable()));
}

ResponseHead ResponseHead::parse(std::string_view text, std::string_view request_method) {
  http::response_parser<http::empty_body> parser;
  ResponseHead response{read_head(parser, text)};
  const unsigned status = response.status = parser.get().result_int();
  response.reason = parser.get().reason();
  response.from_proxy = status == 407 || parser.get().count("X-Squid-Error") > 0;
  if (status != 101) response.upgrade.clear();
  if (request_method == "HEAD" || status < 200 || status == 204 || status == 304) {
    response.body = {};
  }
  return response;
}

std::string ResponseHead::forwarded(bool keep_client) const {
  return fmt::format("HTTP/1.1 {:03} {}\r\n{}{}\r\n", status, reason, fields,
                     connection_lines(upgrade, keep_client));
}

void ResponseHead::fail_at_upstream(const Endpoint& destination) const {
  fail(ErrorCode::unavailable, "The server's upstream proxy answered {} for {}{}.", status,
       destination.text(), status == 407 ? "; the operator should check its login" : "");
}

std::string plain_origin(const Endpoint& destination) {
  return "http://" + host_field(destination);
}

std::string tunnel_request(const Endpoint& destination, const UpstreamServer& via) {
  return fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", destination.text(),
                     via.authorization_line());
}

void check_tunnel_answer(std::string_view answer, const Endpoint& destination) {
  const ResponseHead response = ResponseHead::parse(answer, "CONNECT");
  if (response.status / 100 != 2) response.fail_at_upstream(destination);
}

std::string error_response(std::string_view status, std::string_view message) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n{}\n",
      status, message.size() + 1, message);
}

}  // namespace sandkeep::egress
