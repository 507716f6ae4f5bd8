#include "sandkeep/base/text.hpp"
#include "sandkeep/web/bearer.hpp"
#include "sandkeep/web/codec.hpp"
#include "sandkeep/web/explorer_sessions.hpp"
#include "sandkeep/web/origins.hpp"
#include "sandkeep/web/ranges.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

struct SilentClient final : web::Client {
  Task<std::string> read_body(std::uint64_t /*limit*/) override { co_return ""; }
  Task<std::string> read_piece(std::uint64_t /*limit*/) override { co_return ""; }
  void admit(const std::string& /*account*/) override {}
  void hold(std::uint64_t /*bytes*/) override {}
  bool gone() override { return false; }
};

web::Request blank_request() {
  static SilentClient client;
  return {.client = client};
}

/// A request with these headers, whose values are the lines of `input`.
std::optional<web::Request> request_with(std::initializer_list<const char*> names,
                                         std::string_view input) {
  return unless_refused([&] {
    web::Request request = blank_request();
    for (const char* name : names) request.headers.add(name, take_line(input));
    return request;
  });
}

/// All that is understood of a whole request; null if it is broken or has no end.
Json read_request(const Pieces& pieces) try {
  web::RequestParser parser;
  web::Request request = blank_request();
  std::string held;
  std::string body;
  bool has_head = false;
  for (const std::string& piece : pieces) {
    held += piece;
    has_head = has_head || parser.take_head(held, request);
    if (has_head) body += parser.take_body(held);
  }
  if (!has_head || !parser.done()) return {};
  require(request.path.starts_with('/') && !(request.path + "/").contains("/../"));
  require(parser.content_length().value_or(body.size()) == body.size());
  return {request.method, request.path, request.query, request.headers.fields(), body, held};
} catch (const Error&) {
  return {};
}

bool http_request(std::string_view input) {
  return !however_cut(input, read_request).is_null();
}

bool http_range(std::string_view input) {
  const std::uint64_t size = leading_number(take_line(input));
  const std::optional<web::ByteRange> range = web::parse_range(input, size);
  require(!range || (range->begin <= range->end && range->end <= size));
  return range.has_value();
}

bool http_origin(std::string_view input) {
  const config::Serving serving{.allowed_hosts = {"own.example"},
                                .allowed_origins = {{true, "app.example", 443}}};
  const auto request = request_with({"Host", "Origin"}, input);
  if (!request || web::screen(*request, serving)) return false;
  const std::string host = egress::parse_authority(request->headers["Host"]).value().host;
  const config::Origin origin = config::parse_origin(request->headers["Origin"]).value();
  web::Response response;
  web::share_with_origin(*request, serving, response);
  const bool listed = origin == serving.allowed_origins.front();
  require(listed == (response.headers.count("Access-Control-Allow-Origin") == 1));
  require(listed || origin.host == host ||
          (egress::is_loopback_host(origin.host) && egress::is_loopback_host(host)));
  return true;
}

/// The session's own cookie stands in place of the first `@`.
bool http_cookie(std::string_view input) {
  static config::ConfigFile no_settings("/dev/null");
  cluster::Peers alone(no_settings);
  web::explorer::Sessions sessions(alone);
  const web::Response opened =
      sessions.open(request_with({"Authorization"}, "Bearer a").value(), "ana", Json::object());
  std::string cookies = take_line(input);
  const std::size_t place = cookies.find('@');
  if (place != std::string::npos) {
    cookies.replace(place, 1, split(opened.headers["Set-Cookie"], ';').front());
  }
  std::optional<web::Request> request = request_with({"Cookie"}, cookies);
  if (!request) return false;
  request->query["key"] = parse_json(std::get<std::string>(opened.body)).at("key");
  run_until_done(sessions.vouch_for(*request));
  const bool vouched = request->headers.count("Authorization") > 0;
  require(!vouched || place != std::string::npos);
  return vouched;
}

bool http_bearer(std::string_view input) {
  const auto request = request_with({"Authorization"}, input);
  if (!request) return false;
  const std::string_view token = web::bearer_token(*request);
  require(trim(token) == token && trim(request->headers["Authorization"]).ends_with(token));
  return accounts::Tokens::resembles(token) || !accounts::Tokens::id_of(token).empty();
}

}  // namespace

Targets web_targets() {
  return {
      {"http-request",
       http_request,
       {"POST /a%20b?c=d+e&f HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}GET",
        "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nab\r\n0\r\nT: 1\r\n\r\n"}},
      {"http-range", http_range, {"9\nbytes=2-5", "0\nbytes=-3", "9\nbytes=99999999999999999999-"}},
      {"http-origin",
       http_origin,
       {"own.example:8\nhttps://app.example", "[::1]:8\nhttp://localhost:8"}},
      {"http-cookie", http_cookie, {"a=b; @; c"}},
      {"http-bearer", http_bearer, {"bearer  sk_abc"}}};
}

}  // namespace sandkeep::fuzz
