#include <catch2/catch_test_macros.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/chunks.hpp"
#include "sandkeep/egress/http_head.hpp"

namespace sandkeep::egress {
namespace {

TEST_CASE("A forwarded request has the checked host, and none of the client's hop") {
  const auto request = RequestHead::parse(
      "GET http://ana:x@Example.org?q HTTP/1.1\r\nHost: other.example.org\r\nAccept: */*\r\n"
      "Connection: X-Hop\r\nX-Hop: 1\r\nProxy-Authorization: mine\r\nTE: trailers\r\n\r\n");
  CHECK(request.destination == Endpoint{"example.org", 80});
  CHECK(request.forwarded({}) ==
        "GET /?q HTTP/1.1\r\nHost: example.org\r\nAccept: */*\r\nConnection: keep-alive\r\n\r\n");
  CHECK(request.forwarded(UpstreamServer{.authorization = "Basic x"}) ==
        "GET http://example.org/?q HTTP/1.1\r\nHost: example.org\r\nAccept: */*\r\n"
        "Proxy-Authorization: Basic x\r\nConnection: keep-alive\r\n\r\n");
}

TEST_CASE("A request whose target or length is in doubt is refused") {
  for (const std::string head : {
           "GET / HTTP/1.1",
           "GET https://a/ HTTP/1.1",
           "GET http://a:0/ HTTP/1.1",
           "CONNECT a HTTP/1.1",
           "TRACE http://a/ HTTP/1.1",
           "POST http://a/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
           "POST http://a/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
           "POST http://a/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 1",
           "POST http://a/ HTTP/1.1\r\nTransfer-Encoding: gzip",
           "POST http://a/ HTTP/1.0\r\nTransfer-Encoding: chunked",
           "GET http://a/ HTTP/1.1\r\nA: b\nHost: c",
       }) {
    CAPTURE(head);
    CHECK_THROWS_AS(RequestHead::parse(head + "\r\n\r\n"), Error);
  }
}

TEST_CASE("A response's body ends as its status, its fields and the method say") {
  using enum Framing::Kind;
  const auto kind = [](const std::string& rest, std::string_view method = "GET") {
    return ResponseHead::parse("HTTP/1.1 " + rest + "\r\n\r\n", method).body.kind;
  };
  CHECK(kind("200 OK") == until_closed);
  CHECK(kind("200 OK\r\nContent-Length: 9000000000") == sized);
  CHECK(kind("200 OK\r\nTransfer-Encoding: Chunked") == chunked);
  CHECK(kind("200 OK\r\nContent-Length: 5", "HEAD") == none);
  CHECK(kind("304 Not Modified\r\nContent-Length: 5") == none);
  CHECK(kind("204 No Content") == none);
}

TEST_CASE("Chunks are followed however they arrive, and what follows them is left") {
  const std::string body = "04;x=y\r\nab\r\n\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\nNEXT";
  for (std::size_t piece = 1; piece <= body.size(); ++piece) {
    ChunkFollower chunks;
    std::string input;
    std::string output;
    for (std::size_t start = 0; start < body.size(); start += piece) {
      input += body.substr(start, piece);
      output += chunks.feed(input);
    }
    CHECK(output == "4\r\nab\r\n\r\na\r\n0123456789\r\n0\r\n\r\n");
    CHECK(input == "NEXT");
  }
}

TEST_CASE("Broken chunks are refused") {
  for (std::string body :
       std::vector<std::string>{"x\r\n", "-1\r\n", "1x\r\n", "1\r\nab\r\n", "10000000000000000\r\n",
                                std::string(9000, '0')}) {
    CHECK_THROWS_AS(ChunkFollower().feed(body), Error);
  }
}

}  // namespace
}  // namespace sandkeep::egress
