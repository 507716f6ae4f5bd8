#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandkeep::memory {

/// Splits at all of ASCII but its letters and digits, and puts those letters in lower case. No word
/// can therefore hold any of the index's query syntax.
std::vector<std::string> words_of(std::string_view text);

/// What stands between two spaces of a query, such as `payment-api`.
struct Term {
  /// Its words, which must follow one another.
  std::string phrase;
  /// The telling ones among several words, to look for if no note has the phrase.
  std::vector<std::string> parts;
};

/// Leaves out words such as "what" and "the", unless there are no others.
std::vector<Term> terms_of(std::string_view query);

}  // namespace sandkeep::memory
