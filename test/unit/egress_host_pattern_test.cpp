#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/egress/host_pattern.hpp"

namespace sandkeep::egress {
namespace {

bool covers(std::string_view pattern, std::string host, std::uint16_t port) {
  return HostPattern::parse(pattern).matches({.host = std::move(host), .port = port});
}

TEST_CASE("A host pattern with no port covers the web ports only") {
  CHECK(covers("example.org", "example.org", 443));
  CHECK(covers("example.org", "example.org", 80));
  CHECK_FALSE(covers("example.org", "example.org", 5432));
  CHECK_FALSE(covers("example.org", "www.example.org", 443));
}

TEST_CASE("A host pattern with a port covers that port only") {
  CHECK(covers("127.0.0.1:8443", "127.0.0.1", 8443));
  CHECK_FALSE(covers("127.0.0.1:8443", "127.0.0.1", 443));
  CHECK(covers("[::1]:8443", "::1", 8443));
}

TEST_CASE("A wildcard covers whole labels below its domain") {
  CHECK(covers("*.example.org", "a.example.org", 443));
  CHECK(covers("*.example.org:8443", "a.b.example.org", 8443));
  CHECK_FALSE(covers("*.example.org", "example.org", 443));
  CHECK_FALSE(covers("*.example.org", "badexample.org", 443));
  CHECK_FALSE(covers("*.example.org", "a.example.org.test", 443));
}

TEST_CASE("Hosts are compared in one spelling") {
  CHECK(covers("Example.ORG.", "example.org", 443));
  CHECK(covers("[0:0:0:0:0:0:0:1]", "::1", 443));
  CHECK_FALSE(canonical_host(std::string_view{"127.0.0.1\0.test", 15}));
  CHECK(Endpoint{.host = "::1", .port = 80}.text() == "[::1]:80");
}

TEST_CASE("A malformed host pattern is refused with the accepted forms") {
  const std::string text =
      GENERATE("", "*", "*.", "a.*.org", "*example.org", "*.0.0.1", "*.[::1]", "a..b", "a b",
               "https://example.org", "example.org/path", "user@example.org",
               "example.org:", "example.org:0", "example.org:65536", "example.org:+1", "::1",
               "[::1", "[a.org]", "[fe80::1%lo]", "10.0.0.0/8");
  CHECK_THROWS_WITH(HostPattern::parse(text),
                    Catch::Matchers::StartsWith("'" + text + "' is not a host pattern"));
}

}  // namespace
}  // namespace sandkeep::egress
