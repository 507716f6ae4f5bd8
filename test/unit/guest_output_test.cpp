#include <catch2/catch_test_macros.hpp>

#include "sandkeep/guest/output_capture.hpp"
#include "scratch_folder.hpp"

namespace sandkeep::guest {
namespace {

StepResult capture(const fs::path& file, std::string_view piece, std::size_t times,
                   std::uint64_t max_stored = max_stored_output) {
  OutputLog log(file, max_stored);
  for (std::size_t i = 0; i < times; ++i) log.append(piece);
  StepResult result;
  log.describe(result);
  return result;
}

}  // namespace

TEST_CASE("output is shown whole up to its limits, and stored past them") {
  const ScratchFolder scratch;
  const fs::path file = scratch.path / "step.log";
  CHECK(capture(file, "é", max_inline_characters).output.size() == 2 * max_inline_characters);
  CHECK(capture(file, "x\n", max_inline_lines).output_path.empty());
  CHECK_FALSE(fs::exists(file));

  CHECK(capture(file, "x\n", max_inline_lines + 1).output.contains("402 bytes in 201 lines"));
  const StepResult cut = capture(file, "é", max_inline_characters + 1);
  CHECK(cut.output_path == file);
  CHECK(valid_utf8_length(cut.output) == cut.output.size());
  CHECK(fs::file_size(file) == 2 * (max_inline_characters + 1));
}

TEST_CASE("stored output stops at its cap, and the result says so") {
  const ScratchFolder scratch;
  const StepResult result = capture(scratch.path / "step.log", "line\n", 1000, 2 * kib);
  CHECK(fs::file_size(scratch.path / "step.log") == 2 * kib);
  CHECK(result.output.contains("5000 bytes"));
  CHECK(result.output.contains("only the first 2 KiB"));
}

}  // namespace sandkeep::guest
