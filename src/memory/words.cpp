#include "sandkeep/memory/words.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"

namespace sandkeep::memory {
namespace {

constexpr std::string_view fillers =
    " a about an and any anything are as at be been but by can could d did do does for from had "
    "has have how i if in into is it its ll m me my no not of on or our re s should so t that the "
    "their them there these they this to us ve was we were what when where which who why will with "
    "would you your ";
/// So many names share these that `payment-api` must not find `search-api` by them.
constexpr std::string_view name_fillers = " api app com db dev prod server service svc test ";

bool is_among(std::string_view list, const std::string& word) {
  return list.contains(" " + word + " ");
}

bool is_filler(const std::string& word) {
  return is_among(fillers, word);
}

}  // namespace

std::vector<std::string> words_of(std::string_view text) {
  constexpr std::string_view apostrophe = "’";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(apostrophe, at)) != std::string::npos;) {
    plain.replace(at, apostrophe.size(), " ");
  }
  std::ranges::transform(plain, plain.begin(), [](unsigned char byte) {
    if (byte >= 0x80) return static_cast<char>(byte);
    return std::isalnum(byte) ? static_cast<char>(std::tolower(byte)) : ' ';
  });
  const std::vector<std::string_view> words = split(plain, ' ');
  return {words.begin(), words.end()};
}

std::vector<Term> terms_of(std::string_view query) {
  std::string line(query);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == ','; }, ' ');
  std::vector<Term> telling;
  std::vector<Term> others;
  for (const std::string_view piece : split(line, ' ')) {
    std::vector<std::string> words = words_of(piece);
    if (words.size() > 1 && words.back() == "s") words.pop_back();
    if (words.empty()) continue;
    Term term{.phrase = join(words, " ")};
    std::ranges::copy_if(words, std::back_inserter(term.parts), [&](const std::string& word) {
      return words.size() > 1 && !is_filler(word) && !is_among(name_fillers, word);
    });
    (std::ranges::all_of(words, is_filler) ? others : telling).push_back(std::move(term));
  }
  return telling.empty() ? others : telling;
}

}  // namespace sandkeep::memory
