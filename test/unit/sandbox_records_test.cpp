#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/sandbox/records.hpp"
#include "scratch_folder.hpp"

namespace sandkeep::sandbox {

TEST_CASE("records and unfinished steps are there after reopening") {
  const ScratchFolder scratch;
  SandboxRecord record{
      .id = "sb-1", .account = "ana", .details = {.mounts = {{"run", "/data/run"}}}};
  StepRecord step{.number = 1, .language = guest::Language::bash, .code = std::string("a\0b", 3)};
  {
    Records records(scratch.path / "records.db");
    records.save(record);
    records.add_step(record.id, step);
    step.result = {.status = guest::Status::timeout, .output = "partial"};
    records.finish_step(record, step, false);
    records.add_step(record.id, {.number = 2});
  }
  Records records(scratch.path / "records.db");
  CHECK(Json(records.list("ana", Phase::live, -1).at(0).details) == Json(record.details));
  CHECK(records.list("ben", Phase::live, -1).empty());
  const StepRecord found = records.find_step(record.id, 1).value_or(StepRecord());
  CHECK(found.code == step.code);
  CHECK(Json(found.result) == Json(step.result));
  CHECK(records.unfinished_steps(record.id) == std::vector<StepNumber>{2});
}

TEST_CASE("records of a later format are refused, not misread") {
  const ScratchFolder scratch;
  Database(scratch.path / "records.db").execute_script("PRAGMA user_version = 999");
  CHECK_THROWS_WITH(Records(scratch.path / "records.db"),
                    Catch::Matchers::ContainsSubstring("has format 999"));
}

}  // namespace sandkeep::sandbox
