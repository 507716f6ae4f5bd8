#include "sandkeep/skills/yaml.hpp"

#include <yaml.h>

#include <cmath>
#include <cstdlib>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::skills {
namespace {

constexpr int max_yaml_depth = 16;

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) > 0;
}

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::optional<double> number_in(const std::string& text) {
  if (text.starts_with("0o") && is_made_of(text.substr(2), "01234567")) {
    return static_cast<double>(std::strtoull(&text[2], nullptr, 8));
  }
  if (is_among(text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0),
               {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"})) {
    return HUGE_VAL;
  }
  const bool is_hex =
      text.starts_with("0x") && is_made_of(text.substr(2), "0123456789abcdefABCDEF");
  if (!is_hex && !is_made_of(text, "0123456789+-.eE")) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? std::optional(number) : std::nullopt;
}

/// Follows libyaml's events, one at a time.
class YamlReader {
 public:
  explicit YamlReader(std::string_view text) : text_(text) {
    if (::yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    ::yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                   text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    ::yaml_event_delete(&event_);
    ::yaml_parser_delete(&parser_);
  }

  Json read_document() {
    advance();
    if (advance() != YAML_DOCUMENT_START_EVENT) return {};
    advance();
    Json document = read_value(0);
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_END_EVENT) refuse("there is a second document");
    }
    return document;
  }

 private:
  yaml_event_type_t advance() {
    ::yaml_event_delete(&event_);
    if (::yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::size_t line = parser_.error == YAML_READER_ERROR
                                 ? line_at(text_, parser_.problem_offset)
                                 : parser_.problem_mark.line + 1;
    const std::string_view problem = parser_.problem != nullptr ? parser_.problem : "no memory";
    fail(ErrorCode::invalid, "line {}: {}{}", line, problem,
         problem.starts_with("mapping values") ? "; put a value that has \": \" in quotes" : "");
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    fail(ErrorCode::invalid, "line {}: {}", event_.start_mark.line + 1, reason);
  }

  void require_bare(const auto& node) const {
    if (node.anchor != nullptr || node.tag != nullptr) {
      refuse("anchors and tags are not supported; put a value that starts with & or ! in quotes");
    }
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is bounded.
  Json read_value(int depth) {
    if (depth > max_yaml_depth) refuse(fmt::format("nested over {} deep", max_yaml_depth));
    if (event_.type == YAML_MAPPING_START_EVENT) return read_mapping(depth);
    if (event_.type != YAML_SEQUENCE_START_EVENT) return read_scalar();
    require_bare(event_.data.sequence_start);
    Json items = Json::array();
    while (advance() != YAML_SEQUENCE_END_EVENT) items.push_back(read_value(depth + 1));
    return items;
  }

  Json read_mapping(int depth) {
    require_bare(event_.data.mapping_start);
    Json entries = Json::object();
    while (advance() != YAML_MAPPING_END_EVENT) {
      const std::string key = read_text();
      if (entries.contains(key)) refuse(fmt::format("`{}` is given twice", abbreviate(key)));
      advance();
      entries[key] = read_value(depth + 1);
    }
    return entries;
  }
  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] std::string read_text() const {
    if (event_.type != YAML_SCALAR_EVENT) refuse("expected text; put it in quotes");
    require_bare(event_.data.scalar);
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  [[nodiscard]] Json read_scalar() const {
    std::string text = read_text();
    if (event_.data.scalar.style != YAML_PLAIN_SCALAR_STYLE) return text;
    if (is_among(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
    if (is_among(text, {"true", "True", "TRUE"})) return true;
    if (is_among(text, {"false", "False", "FALSE"})) return false;
    const std::optional<double> number = number_in(text);
    if (!number) return text;
    if (!std::isfinite(*number)) refuse("the number is not finite; put it in quotes");
    constexpr double largest_exact = 0x1p53;
    const bool is_whole = std::trunc(*number) == *number && std::abs(*number) < largest_exact;
    return is_whole ? Json(static_cast<std::int64_t>(*number)) : Json(*number);
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

}  // namespace

Json parse_yaml(std::string_view text) {
  return YamlReader(text).read_document();
}

}  // namespace sandkeep::skills
