#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/rules.hpp"

namespace sandkeep::egress {
namespace {

using Catch::Matchers::ContainsSubstring;

/// The refusal for db.example.org:443 at `address`, on a host whose own address is 11.0.0.7.
std::string verdict(Network network, std::vector<std::string> listed, const char* address) {
  const std::vector own{literal_address("11.0.0.7").value()};
  try {
    Rules({network, std::move(listed)})
        .check_address({"db.example.org", 443}, literal_address(address).value(), own);
    return "allowed";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("`none` refuses even what is listed") {
  CHECK_THAT(verdict(Network::none, {"db.example.org"}, "11.0.0.1"),
             ContainsSubstring("`none`") && ContainsSubstring("db.example.org:443"));
}

TEST_CASE("`trusted` allows a listed name at any address, and nothing else") {
  for (const char* address : {"11.0.0.1", "10.0.0.1", "127.0.0.1", "11.0.0.7"}) {
    CAPTURE(address);
    CHECK(verdict(Network::trusted, {"db.example.org"}, address) == "allowed");
    CHECK(verdict(Network::trusted, {"*.example.org"}, address) == "allowed");
    CHECK_THAT(verdict(Network::trusted, {"example.org", "db.example.org:5432", address}, address),
               ContainsSubstring("`trusted`") && ContainsSubstring("allowed_hosts"));
  }
}

TEST_CASE("`full` allows public addresses, and others only if they are listed") {
  CHECK(verdict(Network::full, {}, "11.0.0.1") == "allowed");
  CHECK(verdict(Network::full, {}, "2001:200::1") == "allowed");
  for (const char* address : {"127.0.0.1", "::1", "0.0.0.0", "10.0.0.1", "fd00::1", "169.254.0.1",
                              "fe80::1", "::ffff:192.168.0.1", "11.0.0.7", "::ffff:11.0.0.7"}) {
    CAPTURE(address);
    CHECK_THAT(verdict(Network::full, {"10.0.0.1:8443"}, address),
               ContainsSubstring("`full`") && ContainsSubstring("db.example.org:443"));
    CHECK(verdict(Network::full, {"db.example.org"}, address) == "allowed");
  }
  CHECK(verdict(Network::full, {"10.0.0.1"}, "10.0.0.1") == "allowed");
}

TEST_CASE("A policy is stored by name, and an unknown name allows nothing") {
  CHECK(Json(Policy{Network::full, {"a"}}) == Json::parse(R"({"network":"full","listed":["a"]})"));
  CHECK(Json::parse(R"({"network":"later"})").get<Policy>().network == Network::none);
  CHECK(parse_network("trusted") == Network::trusted);
  CHECK_THROWS_WITH(parse_network("open"), ContainsSubstring("none, trusted or full"));
}

}  // namespace
}  // namespace sandkeep::egress
