#include <catch2/catch_test_macros.hpp>

#include "sandkeep/cluster/homes.hpp"

namespace sandkeep::cluster {
namespace {

TEST_CASE("an ID leads back to the replica that drew it") {
  for (Ordinal home = 0; home < config::max_replicas; ++home) {
    CHECK(sandbox_ids.home_of(sandbox_ids.draw(home)) == home);
  }
}

TEST_CASE("IDs that have been issued keep their homes") {
  CHECK(sandbox_ids.home_of("sb-0123456789abcdef") == 0);
  CHECK(sandbox_ids.home_of("sb-0123456789abcdef01") == 1);
  CHECK(sandbox_ids.home_of(" SB-0123456789ABCDEF1F\n") == 31);
}

TEST_CASE("what is no ID has no home") {
  for (const char* text : {"", "new", "sb-", "sb-0123456789abcdef1", "sb-0123456789abcdef1z",
                           "sb-0123456789abcdef-1", "sb-0123456789abcdef.example.org"}) {
    CHECK_FALSE(sandbox_ids.home_of(text));
  }
}

}  // namespace
}  // namespace sandkeep::cluster
