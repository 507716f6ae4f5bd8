#include "sandkeep/base/text.hpp"

#include <sys/random.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/nowide/utf/utf.hpp>

#include "sandkeep/base/error.hpp"

namespace sandkeep {
namespace {

namespace base64 = boost::beast::detail::base64;
namespace utf = boost::nowide::utf;

constexpr std::string_view white_space = " \t\r\n";

bool continues_character(char byte) {
  return utf::utf_traits<char>::is_trail(byte);
}

}  // namespace

std::size_t valid_utf8_length(std::string_view text) {
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    // Most text is ASCII, which the compiler checks a block at a time.
    constexpr std::ptrdiff_t block = 32;
    if (end - next >= block && std::reduce(next, next + block, 0, std::bit_or()) >> 7 == 0) {
      next += block;
      continue;
    }
    const std::size_t valid = next - text.data();
    const utf::code_point character = utf::utf_traits<char>::decode(next, end);
    if (character == utf::illegal || character == utf::incomplete) return valid;
  }
  return text.size();
}

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

std::size_t line_at(std::string_view text, std::size_t position) {
  return std::ranges::count(text.substr(0, position), '\n') + 1;
}

std::string_view utf8_prefix(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  for (int back = 0; back < 3 && bytes > 0 && continues_character(text[bytes]); ++back) --bytes;
  return text.substr(0, bytes);
}

std::string_view utf8_suffix(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  text.remove_prefix(text.size() - bytes);
  for (int on = 0; on < 3 && !text.empty() && continues_character(text.front()); ++on) {
    text.remove_prefix(1);
  }
  return text;
}

std::string abbreviate(std::string_view text, std::size_t bytes) {
  text = trim(text);
  const std::string_view kept = utf8_prefix(text.substr(0, text.find_first_of({"\n\0", 2})), bytes);
  return fmt::format("{}{}", kept, kept.size() < text.size() ? "…" : "");
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

void append_line(std::string& text, std::string_view line) {
  if (line.empty()) return;
  if (!text.empty() && text.back() != '\n') text += '\n';
  text += line;
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::uint64_t leading_number(std::string_view text) {
  text = trim(text);
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint64_t field_of(std::string_view table, std::string_view key) {
  for (const std::string_view line : split(table, '\n')) {
    if (line.size() > key.size() && line.starts_with(key) &&
        white_space.contains(line[key.size()])) {
      return leading_number(line.substr(key.size()));
    }
  }
  return 0;
}

bool is_variable_name(std::string_view text) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, allowed);
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](unsigned char character) {
    return std::isalnum(character) != 0 || std::string_view("/._-@:+,").contains(char(character));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char character : word) {
    quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
  }
  return quoted + "'";
}

std::string encode_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::string decode_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char character) { return white_space.contains(character); });
  digits.erase(digits.find_last_not_of('=') + 1);
  std::string bytes(base64::decoded_size(digits.size() + 3), '\0');
  const auto [written, read] = base64::decode(bytes.data(), digits.data(), digits.size());
  if (read < digits.size()) {
    fail(ErrorCode::invalid, "the content is not base64: character {} is not allowed", read + 1);
  }
  if (digits.size() % 4 == 1) fail(ErrorCode::invalid, "the base64 content is cut short");
  bytes.resize(written);
  return bytes;
}

std::string random_token(std::size_t length) {
  constexpr std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string token(length, '\0');
  check(::getrandom(token.data(), token.size(), 0), "get random bytes");
  for (char& byte : token) byte = alphabet[static_cast<unsigned char>(byte) % alphabet.size()];
  return token;
}

}  // namespace sandkeep
