#include <catch2/catch_test_macros.hpp>

#include "sandkeep/sandbox/snapshots.hpp"

namespace sandkeep::sandbox {

using namespace std::chrono_literals;

TEST_CASE("a sandbox left alone is saved, sleeps, expires and is purged") {
  const config::Config defaults;
  const Timestamp used{1000h};
  Situation sandbox{.power = Power::awake,
                    .last_used_at = used,
                    .due_at = used + defaults.retention,
                    .first_unsaved_at = used,
                    .last_unsaved_at = used};
  CHECK(duty_at(used + 4s, sandbox, defaults) == Duty::none);
  CHECK(duty_at(used + 5s, sandbox, defaults) == Duty::snapshot);
  sandbox.first_unsaved_at.reset();
  CHECK(duty_at(used + 15min - 1ms, sandbox, defaults) == Duty::none);
  CHECK(duty_at(used + 15min, sandbox, defaults) == Duty::hibernate);
  sandbox.power = Power::hibernated;
  CHECK(duty_at(used + 7 * 24h - 1ms, sandbox, defaults) == Duty::none);
  CHECK(duty_at(used + 7 * 24h, sandbox, defaults) == Duty::expire);
  sandbox.phase = Phase::expired;
  sandbox.due_at += defaults.grace;
  CHECK(duty_at(used + 10 * 24h - 1ms, sandbox, defaults) == Duty::none);
  CHECK(duty_at(used + 10 * 24h, sandbox, defaults) == Duty::purge);
}

TEST_CASE("a sandbox in use neither sleeps nor expires, but is saved") {
  const config::Config defaults;
  const Timestamp now{1000h};
  Situation sandbox{.power = Power::awake, .in_use = true, .last_unsaved_at = now};
  CHECK(duty_at(now, sandbox, defaults) == Duty::none);
  sandbox.first_unsaved_at = now - 1min;
  CHECK(duty_at(now, sandbox, defaults) == Duty::snapshot);
  sandbox.snapshot_rest_until = now + 1s;
  CHECK(duty_at(now, sandbox, defaults) == Duty::none);
}

TEST_CASE("state is dropped only by order") {
  CHECK(way_to_sleep(Force::none, true, true) == Way::snapshot);
  CHECK(way_to_sleep(Force::none, true, false) == Way::frozen);
  CHECK(way_to_sleep(Force::none, false, true) == Way::frozen);
  CHECK(way_to_sleep(Force::ordered, true, false) == Way::snapshot);
  CHECK(way_to_sleep(Force::ordered, false, true) == std::nullopt);
  CHECK(way_to_sleep(Force::discard, false, false) == Way::snapshot);
}

TEST_CASE("falling back names each lost variable, once") {
  SandboxRecord record{.variables_step = 5};
  record.details.names = {"kept", "generator", "newer"};
  record.details.snapshot = {
      .step = 3, .names = {"kept"}, .unsaved = {{"generator", "cannot pickle"}}};
  const guest::Notices cost = fall_back_on_snapshot(record);
  CHECK(Json(cost.lost) == parse_json(R"([{"name":"generator","reason":"cannot pickle"},
                                          {"name":"newer","reason":"newer than the snapshot"}])"));
  CHECK(cost.notes.at(0).contains("date from step 3"));
  CHECK(fall_back_on_snapshot(record).lost.empty());
}

}  // namespace sandkeep::sandbox
