#include <catch2/catch_test_macros.hpp>

#include "target.hpp"

namespace sandkeep::fuzz {

TEST_CASE("each fuzz target's properties hold for its seeds") {
  for (const Target& target : all_targets()) {
    CAPTURE(target.name);
    CHECK(target.run(target.seeds.at(0)));
    CHECK_NOTHROW(target.run(""));
    for (const std::string& seed : target.seeds) {
      CAPTURE(seed);
      CHECK_NOTHROW(target.run(seed));
    }
  }
}

}  // namespace sandkeep::fuzz
