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

void check_access(const CloneRequest& request, const Origin& origin,
                  const char* address = "11.0.0.1") {
  AccessPolicy(request)
      .rules_for(origin.scheme)
      .check_address(origin.endpoint, boost::asio::ip::make_address(address));
}

TEST_CASE("By default git reaches the public forges, over https and at public addresses") {
  const auto names_setting = ContainsSubstring("[git] hosts");
  CHECK_NOTHROW(check_access({}, https_origin("github.com")));
  CHECK_THROWS_WITH(check_access({}, http_origin("github.com")), names_setting);
  CHECK_THROWS_WITH(check_access({}, https_origin("github.com", 22)), names_setting);
  CHECK_THROWS_WITH(check_access({}, https_origin("github.com.example.org")),
                    ContainsSubstring("github.com.example.org:443") && names_setting);
  CHECK_THROWS_WITH(check_access({}, https_origin("github.com"), "10.0.0.1"),
                    ContainsSubstring("private address 10.0.0.1") && names_setting);
}

TEST_CASE("A git host or one of the policy's may be private, and may use plain http") {
  const CloneRequest request{.policy = {egress::Network::trusted, {"a.example.org"}},
                             .hosts = {"b.example.org"}};
  CHECK_NOTHROW(check_access(request, http_origin("a.example.org"), "10.0.0.1"));
  CHECK_NOTHROW(check_access(request, http_origin("b.example.org"), "10.0.0.1"));
}

TEST_CASE("Git reaches nothing under `none`, and any public host under `full`") {
  const CloneRequest none{.policy = {egress::Network::none}, .hosts = {"example.org"}};
  CHECK_THROWS_WITH(check_access(none, https_origin("github.com")), ContainsSubstring("`none`"));
  CHECK_THROWS_WITH(check_access(none, https_origin("example.org")), ContainsSubstring("`none`"));

  const CloneRequest full{.policy = {egress::Network::full}};
  CHECK_NOTHROW(check_access(full, https_origin("example.org", 8443)));
  CHECK_THROWS_WITH(check_access(full, https_origin("example.org"), "10.0.0.1"),
                    ContainsSubstring("`full`"));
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
