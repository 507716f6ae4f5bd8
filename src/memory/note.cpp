#include "sandkeep/memory/note.hpp"

#include <algorithm>
#include <array>

#include <boost/nowide/utf/utf.hpp>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/memory/words.hpp"

namespace sandkeep::memory {
namespace {

namespace utf = boost::nowide::utf;

/// Controls, line and paragraph separators, bidirectional marks, and the invisible tag letters.
bool steers_display(utf::code_point character) {
  constexpr auto ranges = std::to_array<std::pair<utf::code_point, utf::code_point>>(
      {{0x7f, 0x9f}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xe0000, 0xe007f}});
  return std::ranges::any_of(ranges, [&](const auto& range) {
    return character >= range.first && character <= range.second;
  });
}

/// Takes a character from the front of `text`, and spells it for a JSON string.
std::string take_spelled(std::string_view& text) {
  const bool like_footer = text.starts_with("[sandbox_id");
  const char* next = text.data();
  const utf::code_point character = utf::utf_traits<char>::decode(next, next + text.size());
  // A broken sequence has been read past its first byte, into what may need an escape itself.
  const std::size_t length = utf::is_valid_codepoint(character) ? next - text.data() : 1;
  const Json letter = text.substr(0, length);
  text.remove_prefix(length);
  if (like_footer) return "\\u005b";
  const std::string spelled =
      letter.dump(-1, ' ', steers_display(character), Json::error_handler_t::replace);
  return spelled.substr(1, spelled.size() - 2);
}

}  // namespace

bool Note::deletable_by(const std::string& account) const {
  return account == author || (scope == Scope::organization && account == local_account());
}

Kind kind_by_wording(std::string_view text) {
  static constexpr std::array openings{
      "always ",         "never ",         "use ",    "please ", "do not ",     "don t ",
      "i always ",       "i never ",       "i like ", "i want ", "user likes ", "user wants ",
      "the user likes ", "the user wants "};
  static constexpr std::array signs{" prefer ", " prefers ", " preference ", " preferences "};
  const std::string words = join(words_of(text), " ") + " ";
  const bool is_wish =
      std::ranges::any_of(openings, [&](const char* start) { return words.starts_with(start); }) ||
      std::ranges::any_of(signs, [&](const char* sign) { return (" " + words).contains(sign); });
  return is_wish ? Kind::preference : Kind::finding;
}

std::string quotation(std::string_view text, std::size_t max_bytes) {
  std::string quoted = "\"";
  while (!text.empty() && quoted.size() < max_bytes) quoted += take_spelled(text);
  return quoted + (text.empty() ? "\"" : "…\"");
}

}  // namespace sandkeep::memory
