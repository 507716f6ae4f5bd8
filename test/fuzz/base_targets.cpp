#include <algorithm>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

bool json_text(std::string_view input) {
  const auto value = unless_refused([&] { return parse_json(input); });
  JsonOutline outline;
  for (const std::string& piece : pieces_of(input)) outline.feed(piece);
  // nlohmann takes a NUL for the end of the text.
  if (outline.deepest() <= max_json_depth && !input.contains('\0')) {
    const Json theirs = Json::parse(input, nullptr, false);
    require(value ? *value == theirs : theirs.is_discarded());
  }
  if (!value) return false;
  require(outline.deepest() <= max_json_depth);
  require(parse_json(dump_json(*value)) == *value);
  require(unless_refused([&] { return parse_json(input, 3); }).value_or(Json()).size() < 3);
  return true;
}

bool text_helpers(std::string_view input) {
  const std::string quoted = dump_json(input);
  require(is_utf8(quoted) && !quoted.contains('\n'));
  require((parse_json(quoted) == input) == is_utf8(input));
  require(leading_number(input) == field_of("key " + std::string(input), "key") ||
          input.contains('\n'));

  const std::string_view text = input.substr(0, valid_utf8_length(input));
  for (const std::size_t bytes : {std::size_t{0}, std::size_t{1}, input.size() / 2}) {
    require(utf8_prefix(input, bytes).size() <= bytes && utf8_suffix(input, bytes).size() <= bytes);
    require(is_utf8(utf8_prefix(text, bytes)) && is_utf8(utf8_suffix(text, bytes)));
    const std::string brief = abbreviate(text, bytes);
    require(is_utf8(brief) && brief.size() <= bytes + 3 && !brief.contains('\n'));
  }
  std::size_t kept = std::ranges::count(input, ',');
  for (const std::string_view piece : split(input, ',')) kept += piece.size();
  require(kept == input.size());
  return is_utf8(input);
}

bool base64(std::string_view input) {
  require(decode_base64(encode_base64(input)) == input);
  const auto bytes = unless_refused([&] { return decode_base64(input); });
  require(!bytes || bytes->size() <= input.size() * 3 / 4);
  return bytes.has_value();
}

bool percent(std::string_view input) {
  require(percent_decode(percent_encode(input, "/")) == input);
  const auto bytes = unless_refused([&] { return percent_decode(input); });
  require(!bytes || bytes->size() == input.size() - 2 * std::ranges::count(input, '%'));
  return bytes.has_value();
}

/// Printing keeps one decimal.
bool is_near(double printed, double exact) {
  return std::abs(printed - exact) <= exact / 19;
}

bool units(std::string_view input) {
  const auto duration = unless_refused([&] { return parse_duration(input); });
  if (duration) {
    const Duration printed = parse_duration(format_duration(*duration));
    require(is_near(static_cast<double>(printed.count()), static_cast<double>(duration->count())));
    require(deadline_in(*duration) >= Deadline());
    require(format_timestamp(timestamp_now() + *duration).ends_with('Z'));
  }
  const auto size = unless_refused([&] { return parse_size(input); });
  if (size && *size < 1000 * 1024 * gib) {
    const std::uint64_t printed = parse_size(format_size(*size));
    require(is_near(static_cast<double>(printed), static_cast<double>(*size)));
  }
  return duration || size;
}

}  // namespace

Targets base_targets() {
  return {{"json",
           json_text,
           {R"({"a":[1,-2,3.5e2,true,null],"b":"\u00e9\ud83d\ude00\n"})", "18446744073709551616",
            "\xef\xbb\xbf[-0.0,1e-400]", std::string(max_json_depth + 1, '[')}},
          {"text", text_helpers, {" 12 é,😀,,€\nrest", "\xed\xa0\x80\xf4\x90\x80\x80\xc0\x80"}},
          {"base64", base64, {"aGk/\n+w==", "a"}},
          {"percent", percent, {"a%20b%C3%a9/", "%4"}},
          {"units", units, {"1.5h", "512MiB", "1e3 GB", "36500d", "nan s"}}};
}

}  // namespace sandkeep::fuzz
