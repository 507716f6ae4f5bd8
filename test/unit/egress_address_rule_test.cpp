#include <catch2/catch_test_macros.hpp>

#include "sandkeep/egress/address_rule.hpp"

namespace sandkeep::egress {
namespace {

using boost::asio::ip::make_address;

void check_kind(AddressKind kind, std::initializer_list<const char*> addresses) {
  for (const char* address : addresses) {
    CAPTURE(address);
    CHECK(describe(classify(make_address(address))) == describe(kind));
  }
}

TEST_CASE("Special addresses are recognised to both ends of their blocks") {
  using enum AddressKind;
  check_kind(unspecified, {"0.0.0.0", "0.255.255.255", "::"});
  check_kind(loopback, {"127.0.0.0", "127.255.255.255", "::1"});
  check_kind(private_network, {"10.0.0.0", "10.255.255.255", "172.16.0.0", "172.31.255.255",
                               "192.168.0.0", "192.168.255.255", "fc00::", "fdff::1", "fec0::1"});
  check_kind(link_local, {"169.254.0.0", "169.254.255.255", "fe80::1", "fe80::1%1", "febf::1"});
  check_kind(carrier_nat, {"100.64.0.0", "100.127.255.255"});
  check_kind(multicast, {"224.0.0.0", "239.255.255.255", "ff02::1"});
  check_kind(reserved, {"192.0.0.1", "198.19.0.1", "255.255.255.255", "2001::1", "2001:db8::1"});
}

TEST_CASE("Addresses just outside the special blocks are global") {
  check_kind(AddressKind::global,
             {"1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0",
              "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0", "172.15.255.255",
              "172.32.0.0", "192.167.255.255", "192.169.0.0", "223.255.255.255", "2001:200::"});
}

TEST_CASE("An IPv4 address cannot hide inside an IPv6 one") {
  using enum AddressKind;
  check_kind(loopback, {"::ffff:127.0.0.1", "64:ff9b::127.0.0.1", "2002:7f00:1::"});
  check_kind(link_local, {"::ffff:169.254.0.1", "64:ff9b::169.254.0.1"});
  check_kind(private_network, {"::ffff:10.0.0.1", "64:ff9b::192.168.0.1", "64:ff9b:1::1"});
  check_kind(reserved, {"::127.0.0.1", "::ffff:0:127.0.0.1"});
  check_kind(global, {"::ffff:11.0.0.0", "64:ff9b::11.0.0.0"});
}

TEST_CASE("Names that public DNS cannot hold are internal") {
  for (const char* name : {"wiki", "db.internal", "printer.local", "nas.home.arpa"}) {
    CHECK(is_internal_name(name));
  }
  CHECK_FALSE(is_internal_name("internal.example.org"));
}

}  // namespace
}  // namespace sandkeep::egress
