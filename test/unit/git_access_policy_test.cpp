#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/git/access_policy.hpp"

namespace sandkeep::git {
namespace {

using Catch::Matchers::ContainsSubstring;

Origin https_origin(std::string host, std::uint16_t port = egress::https_port) {
  return {.scheme = Scheme::https, .endpoint = {.host = std::move(host), .port = port}};
}

Origin http_origin(std::string host, std::uint16_t port = egress::http_port) {
  return {.scheme = Scheme::http, .endpoint = {.host = std::move(host), .port = port}};
}

TEST_CASE("By default git reaches the public forges, over https and at public addresses") {
  const AccessPolicy policy{CloneRequest{}};
  const auto names_setting = ContainsSubstring("[git] hosts");
  CHECK_NOTHROW(policy.check_origin(https_origin("github.com")));
  CHECK_THROWS_WITH(policy.check_origin(http_origin("github.com")), names_setting);
  CHECK_THROWS_WITH(policy.check_origin(https_origin("github.com", 22)), names_setting);
  CHECK_THROWS_WITH(policy.check_origin(https_origin("github.com.example.org")),
                    ContainsSubstring("github.com.example.org:443") && names_setting);
  CHECK_THROWS_WITH(
      policy.check_address(https_origin("github.com"), boost::asio::ip::make_address("10.0.0.1")),
      ContainsSubstring("private address 10.0.0.1") && names_setting);
}

TEST_CASE("A listed git host may be private, and may use plain http") {
  CloneRequest request;
  request.hosts = {"git.example.org"};
  const AccessPolicy policy{request};
  const Origin origin = http_origin("git.example.org");
  CHECK_NOTHROW(policy.check_origin(origin));
  CHECK_NOTHROW(policy.check_address(origin, boost::asio::ip::make_address("10.0.0.1")));
}

TEST_CASE("A git credential goes to its own host, and in the clear only to a port it names") {
  CloneRequest request;
  request.credentials = {{.host = "a.example.org", .username = "", .token = "first"},
                         {.host = "b.example.org:8080", .username = "", .token = "second"}};
  const AccessPolicy policy{request};
  const auto token_for = [&](const Origin& origin) {
    const Credential* credential = policy.credential_for(origin);
    return credential != nullptr ? credential->token : "none";
  };
  CHECK(token_for(https_origin("a.example.org")) == "first");
  CHECK(token_for(https_origin("a.example.org", 8443)) == "none");
  CHECK(token_for(http_origin("a.example.org")) == "none");
  CHECK(token_for(http_origin("b.example.org", 8080)) == "second");
  CHECK(token_for(https_origin("c.example.org")) == "none");
}

}  // namespace
}  // namespace sandkeep::git
