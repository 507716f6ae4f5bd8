#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sandkeep {

/// The byte order mark with which Windows programs start UTF-8 files.
inline constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// The length of the longest prefix that is valid UTF-8.
std::size_t valid_utf8_length(std::string_view text);
std::size_t count_characters(std::string_view text);
/// The line, from 1, that the byte at `position` is on.
std::size_t line_at(std::string_view text, std::size_t position);
/// At most `bytes` from one end of `text`, not splitting a character.
std::string_view utf8_prefix(std::string_view text, std::size_t bytes);
std::string_view utf8_suffix(std::string_view text, std::size_t bytes);
/// The first line, up to any NUL, cut to about `bytes`, with an ellipsis if anything is left out.
std::string abbreviate(std::string_view text, std::size_t bytes = 80);

std::string_view trim(std::string_view text);
/// Changes only ASCII letters.
std::string lower_case(std::string_view text);
/// Empty pieces are dropped.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);
/// Adds `line` to `text` on a line of its own. An empty `line` adds nothing.
void append_line(std::string& text, std::string_view line);
/// "1 step", "2 steps".
std::string count_of(std::uint64_t count, std::string_view noun);
/// The number that `text` starts with, or 0.
std::uint64_t leading_number(std::string_view text);
/// The number after `key` in kernel files made of "key value" lines, or 0.
std::uint64_t field_of(std::string_view table, std::string_view key);

/// Letters, digits and underscores, not starting with a digit.
bool is_variable_name(std::string_view text);
/// Quotes `word` so that a POSIX shell takes it as one literal word.
std::string shell_quote(std::string_view word);

std::string encode_base64(std::string_view bytes);
/// Skips white space, and throws for anything else outside the alphabet.
std::string decode_base64(std::string_view text);

/// Unguessable text with five bits a character, free of look-alikes such as l and 1.
std::string random_token(std::size_t length);

}  // namespace sandkeep
