// Values are nlohmann's, but Boost.JSON reads and writes their text: it takes long strings, such as
// a file's content, in blocks, where nlohmann takes a byte at a time.

#include <array>
#include <cmath>
#include <limits>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serializer.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {
namespace {

namespace json = boost::json;

/// Builds a value from the parser's events.
class JsonBuilder {
  using Code = boost::system::error_code;
  using Text = json::string_view;

 public:
  static constexpr std::size_t max_object_size = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_array_size = max_object_size;
  static constexpr std::size_t max_key_size = max_object_size;
  static constexpr std::size_t max_string_size = max_object_size;

  explicit JsonBuilder(std::size_t max_values) : max_values_(max_values) {}

  Json take() { return std::move(root_); }

  bool on_object_begin(Code& /*code*/) { return open(Json::object()); }
  bool on_array_begin(Code& /*code*/) { return open(Json::array()); }
  bool on_object_end(std::size_t /*size*/, Code& /*code*/) { return close(); }
  bool on_array_end(std::size_t /*size*/, Code& /*code*/) { return close(); }

  bool on_key_part(Text part, std::size_t /*size*/, Code& /*code*/) { return extend(key_, part); }
  bool on_key(Text part, std::size_t /*size*/, Code& /*code*/) { return extend(key_, part); }
  bool on_string_part(Text part, std::size_t /*size*/, Code& /*code*/) {
    return extend(text_, part);
  }
  bool on_string(Text part, std::size_t /*size*/, Code& /*code*/) {
    return extend(text_, part) && add(std::exchange(text_, {}));
  }

  bool on_int64(std::int64_t number, Text /*text*/, Code& /*code*/) {
    return number < 0 ? add(number) : add(static_cast<std::uint64_t>(number));
  }
  bool on_uint64(std::uint64_t number, Text /*text*/, Code& /*code*/) { return add(number); }
  bool on_double(double number, Text /*text*/, Code& code) {
    if (!std::isfinite(number)) code = json::error::exponent_overflow;
    return !code && add(number);
  }
  bool on_bool(bool truth, Code& /*code*/) { return add(truth); }
  bool on_null(Code& /*code*/) { return add(nullptr); }

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_number_part(Text /*part*/, Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*part*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*part*/, Code& /*code*/) { return true; }

 private:
  static bool extend(std::string& text, Text part) {
    text.append(part.data(), part.size());
    return true;
  }

  Json& next_place() {
    if (++values_ > max_values_) {
      fail(ErrorCode::invalid, "the JSON is over the limit of {} values", max_values_);
    }
    if (open_.empty()) return root_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back() : parent[std::exchange(key_, {})];
  }

  bool add(Json value) {
    next_place() = std::move(value);
    return true;
  }

  bool open(Json container) {
    open_.push_back(&(next_place() = std::move(container)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::size_t max_values_;
  std::size_t values_ = 0;
  Json root_;
  std::vector<Json*> open_;
  std::string key_;
  std::string text_;
};

std::string dump_bytewise(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

class JsonWriter {
 public:
  std::string take() { return std::move(text_); }

  void write(const Json& value) {
    if (value.is_object()) {
      write_each(value.get_ref<const Json::object_t&>(), '{', '}');
    } else if (value.is_array()) {
      write_each(value.get_ref<const Json::array_t&>(), '[', ']');
    } else if (value.is_string()) {
      write(value.get_ref<const std::string&>());
    } else if (value.is_number_unsigned()) {
      text_ += std::to_string(value.get<std::uint64_t>());
    } else if (value.is_number_integer()) {
      text_ += std::to_string(value.get<std::int64_t>());
    } else if (value.is_boolean()) {
      text_ += value.get<bool>() ? "true" : "false";
    } else {
      text_ += dump_bytewise(value, -1);
    }
  }

 private:
  void write(const std::string& string) {
    if (valid_utf8_length(string) < string.size()) {
      text_ += dump_bytewise(string, -1);
      return;
    }
    std::array<char, 16384> block;
    for (strings_.reset(json::string_view(string)); !strings_.done();) {
      text_.append(block.data(), strings_.read(block.data(), block.size()).size());
    }
  }

  void write(const Json::object_t::value_type& member) {
    write(member.first);
    text_ += ':';
    write(member.second);
  }

  template <typename Items>
  void write_each(const Items& items, char opening, char closing) {
    text_ += opening;
    for (bool first = true; const auto& item : items) {
      if (!std::exchange(first, false)) text_ += ',';
      write(item);
    }
    text_ += closing;
  }

  std::string text_;
  json::serializer strings_;
};

}  // namespace

Json parse_json(std::string_view text, std::size_t max_values) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  json::parse_options options;
  options.max_depth = max_json_depth;
  options.numbers = json::number_precision::precise;
  json::basic_parser<JsonBuilder> parser(options, max_values);
  boost::system::error_code error;
  const std::size_t parsed = parser.write_some(false, text.data(), text.size(), error);
  if (!error && parsed < text.size()) error = json::error::extra_data;
  if (error == json::error::too_deep) {
    fail(ErrorCode::invalid, "the JSON nests deeper than the limit of {} levels", max_json_depth);
  }
  if (error) {
    fail(ErrorCode::invalid, "invalid JSON: {} at byte {}, on line {}", error.message(), parsed + 1,
         line_at(text, parsed));
  }
  return parser.handler().take();
}

std::string dump_json(const Json& value, int indent) {
  if (indent >= 0) return dump_bytewise(value, indent);
  JsonWriter writer;
  writer.write(value);
  return writer.take();
}

}  // namespace sandkeep
