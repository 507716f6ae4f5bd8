#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/egress/route.hpp"

namespace sandkeep::egress {
namespace {

/// Finding a route to an address sends nothing.
Route route_beside_cluster(const std::string& address, std::vector<std::string> listed = {}) {
  return find_route({address, 8421}, Traffic::tunnel, Rules({Network::full, std::move(listed)}),
                    {.private_networks = {"11.1.0.0/16", "2a00:1:2::/56"}});
}

TEST_CASE("`full` keeps out of a cluster's network, whatever its addresses") {
  for (const char* pod :
       {"10.244.1.7", "100.64.3.2", "fd00:10::7", "11.1.2.3", "::ffff:11.1.2.3", "2a00:1:2:3::4"}) {
    CHECK_THROWS_WITH(route_beside_cluster(pod), Catch::Matchers::ContainsSubstring("refused"));
  }
  CHECK(route_beside_cluster("11.2.2.3").peers.size() == 1);
  CHECK(route_beside_cluster("11.1.2.3", {"11.1.2.3:8421"}).peers.size() == 1);
}

}  // namespace
}  // namespace sandkeep::egress
