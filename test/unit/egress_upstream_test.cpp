#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/base/text.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::egress {
namespace {

using Catch::Matchers::ContainsSubstring;

bool goes_direct(std::string exception, const Endpoint& endpoint) {
  const Upstream upstream = Upstream::parse("proxy:3128", {std::move(exception)});
  return upstream.server_for(endpoint, Traffic::tunnel) == nullptr;
}

TEST_CASE("An upstream proxy's URL is read in the forms that people write") {
  for (const char* url : {"proxy:3128", "http://proxy:3128", " HTTP://Proxy:3128/ "}) {
    const UpstreamServer server = Upstream::parse(url, {}).for_tunnels;
    CHECK(Endpoint{server.host, server.port}.text() == "proxy:3128");
    CHECK(server.authorization_line().empty());
  }
  for (const char* url : {"http://ana:p%40s%2Fs%25@[::1]:3128", "ana:p@s/s%@[::1]:3128"}) {
    CHECK(Upstream::parse(url, {}).for_plain_http.authorization ==
          "Basic " + encode_base64("ana:p@s/s%"));
  }
  CHECK(Upstream::parse("", {}).server_for({"example.org", 443}, Traffic::tunnel) == nullptr);
}

TEST_CASE("A bad upstream URL is refused without being quoted") {
  for (const char* url : {"socks5://ana:hunter2@proxy:1080", "ana:hunter2@", "ana:hunter2"}) {
    CHECK_THROWS_WITH(Upstream::parse(url, {}),
                      ContainsSubstring("http://") && !ContainsSubstring("hunter2"));
  }
  CHECK_THROWS_WITH(Upstream::parse("proxy", {"10.0.0.0/33"}), ContainsSubstring("10.0.0.0/33"));
}

TEST_CASE("Exceptions cover domains, ports, addresses and blocks") {
  for (const char* domain : {"*", "example.org", ".example.org", "*.EXAMPLE.org"}) {
    CHECK(goes_direct(domain, {"example.org", 443}));
    CHECK(goes_direct(domain, {"a.b.example.org", 8443}));
  }
  CHECK_FALSE(goes_direct("example.org", {"badexample.org", 443}));
  CHECK_FALSE(goes_direct("example.org:80", {"example.org", 443}));
  CHECK(goes_direct("10.0.0.0/8", {"10.9.9.9", 443}));
  CHECK_FALSE(goes_direct("10.0.0.0/8", {"11.0.0.0", 443}));
  CHECK_FALSE(goes_direct("10.0.0.0/8", {"fd00::1", 443}));
  CHECK(goes_direct("fd00::/8", {"fd00::1", 443}));
  CHECK(goes_direct("fd00::1", {"fd00::1", 443}));
}

TEST_CASE("Loopback is never sent to a proxy on another machine") {
  CHECK(goes_direct("example.org", {"127.0.0.1", 9000}));
  CHECK(goes_direct("example.org", {"localhost", 9000}));
}

}  // namespace
}  // namespace sandkeep::egress
