#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("cutting text never splits a character") {
  CHECK(utf8_prefix("aé€", 4) == "aé");
  CHECK(utf8_suffix("aé€", 4) == "€");
  CHECK(abbreviate("first\nsecond") == "first…");
  CHECK(valid_utf8_length("caf\xe9") == 3);
  CHECK(count_characters("aé€") == 3);
}

TEST_CASE("base64 round-trips every length, wrapped or unpadded") {
  for (const std::string bytes : {"", "a", "ab", "abc", "\xff\xfe\x01 four"}) {
    CHECK(decode_base64(encode_base64(bytes)) == bytes);
  }
  CHECK(decode_base64("YW\r\nJj\nZA") == "abcd");
  CHECK_THROWS_WITH(decode_base64("YW*j"), ContainsSubstring("character 3"));
  CHECK_THROWS_WITH(decode_base64("YQ==YQ=="), ContainsSubstring("not base64"));
  CHECK_THROWS_WITH(decode_base64("YWJjZ"), ContainsSubstring("cut short"));
}

TEST_CASE("a quoted word reaches a shell as it was") {
  for (const std::string word : {"plain", "", "two words", "it's $(x) `y` \"z\" *", "a\nb"}) {
    CHECK(run_checked({{"sh", "-c", "printf %s " + shell_quote(word)}}, Duration(10'000)) == word);
  }
}

TEST_CASE("durations and sizes need their unit") {
  CHECK(parse_duration("1.5h") == std::chrono::minutes(90));
  CHECK(parse_duration("250ms") == Duration(250));
  CHECK(parse_size("512MiB") == 512 * mib);
  CHECK(parse_size("2 GB") == 2'000'000'000);
  for (const char* bad : {"", "45", "-1s", "1w", "nans", "infs", "1e30d"}) {
    CHECK_THROWS_WITH(parse_duration(bad), ContainsSubstring("not a duration"));
  }
  CHECK(format_size(1536) == "1.5 KiB");
  CHECK(format_duration(std::chrono::days(7)) == "7d");
}

TEST_CASE("JSON may nest up to the limit and no further") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(parse_json(nested(max_json_depth)).is_array());
  CHECK_THROWS_WITH(parse_json(nested(max_json_depth + 1)), ContainsSubstring("nests deeper"));
  CHECK(parse_json("\"\\\"" + std::string(100, '[') + "\"").is_string());
}

}  // namespace sandkeep
