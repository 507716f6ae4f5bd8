#include "sandkeep/base/percent.hpp"

#include <charconv>

#include "sandkeep/base/error.hpp"

namespace sandkeep {

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (std::isalnum(byte) || std::string_view("-._~").contains(character) ||
        kept.contains(character)) {
      encoded += character;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        fail(ErrorCode::invalid, "a % in a URL must be followed by two hexadecimal digits");
      }
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace sandkeep
