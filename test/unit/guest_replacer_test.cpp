#include <catch2/catch_test_macros.hpp>

#include "sandkeep/guest/replacer.hpp"

namespace sandkeep::guest {

TEST_CASE("a replacer gives the same result however its text is cut into pieces") {
  Replacer replacer;
  replacer.add("abab", "1");
  replacer.add("ababcd", "2");
  replacer.add("cab", "3");
  const std::string text = "xababab ababcd ababcab cabab aba";
  const std::string expected = "x1ab 2 13 3ab aba";
  REQUIRE(replacer.replace(text) == expected);

  for (std::size_t piece = 1; piece <= text.size(); ++piece) {
    std::string pending;
    std::string result;
    for (std::size_t start = 0; start < text.size(); start += piece) {
      result += replacer.replace_decided(pending.append(text, start, piece));
    }
    CHECK(result + replacer.replace(pending) == expected);
  }
}

}  // namespace sandkeep::guest
