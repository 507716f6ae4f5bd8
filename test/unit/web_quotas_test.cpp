#include <catch2/catch_test_macros.hpp>

#include "sandkeep/web/quotas.hpp"

namespace sandkeep::web {

TEST_CASE("a rate limit allows a burst of ten seconds, and then the rate") {
  using std::chrono::seconds;
  RateLimit limit;
  const Deadline start;
  const auto burst_at = [&](Deadline now) {
    int count = 0;
    for (; limit.wait_for("ana", 2, now) == seconds(0); ++count) limit.charge("ana", 1, now);
    return count;
  };
  CHECK(burst_at(start) == 20);
  CHECK(limit.wait_for("ana", 2, start) == seconds(1));
  CHECK(limit.wait_for("ben", 2, start) == seconds(0));
  CHECK(burst_at(start + seconds(3)) == 6);
  CHECK(burst_at(start + seconds(1000)) == 20);
}

TEST_CASE("a pool gives nobody more than a quarter, and takes back what a share held") {
  Pool pool(40);
  Pool::Share ana(pool, "ana");
  Pool::Share ben(pool, "ben");
  Pool::Share eva(pool, "eva");
  Pool::Share ida(pool, "ida");
  Pool::Share late(pool, "late");
  CHECK_FALSE(ana.take(11));
  REQUIRE((ana.take(10) && ben.take(10) && eva.take(10)));
  {
    Pool::Share again(pool, "ida");
    CHECK(again.take(10));
    CHECK_FALSE(ida.take(1));
    CHECK_FALSE(late.take(1));
  }
  CHECK(pool.used() == 30);
  CHECK(late.take(10));
}

}  // namespace sandkeep::web
