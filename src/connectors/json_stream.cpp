#include "sandkeep/connectors/json_stream.hpp"

#include <charconv>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>

namespace sandkeep::connectors {
namespace {

/// Turns Boost.JSON's many events into a listener's four.
class EventRelay {
  using Piece = boost::json::string_view;
  using Code = boost::json::error_code;

 public:
  static constexpr std::size_t max_object_size = std::numeric_limits<std::size_t>::max();
  static constexpr std::size_t max_array_size = max_object_size;
  static constexpr std::size_t max_string_size = max_object_size;
  static constexpr std::size_t max_key_size = std::size_t{64} * 1024;

  explicit EventRelay(JsonListener& listener) : listener_(listener) {}

  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_comment_part(Piece, Code&) { return true; }
  static bool on_comment(Piece, Code&) { return true; }
  bool on_object_begin(Code&) { return begin(JsonKind::object); }
  bool on_object_end(std::size_t, Code&) { return end(JsonKind::object); }
  bool on_array_begin(Code&) { return begin(JsonKind::array); }
  bool on_array_end(std::size_t, Code&) { return end(JsonKind::array); }
  bool on_string_part(Piece text, std::size_t, Code&) { return part(JsonKind::string, text); }
  bool on_string(Piece text, std::size_t, Code&) { return last(JsonKind::string, text); }
  bool on_number_part(Piece text, Code&) { return part(JsonKind::number, text); }
  bool on_int64(std::int64_t, Piece text, Code&) { return last(JsonKind::number, text); }
  bool on_uint64(std::uint64_t, Piece text, Code&) { return last(JsonKind::number, text); }
  bool on_double(double, Piece text, Code&) { return last(JsonKind::number, text); }
  bool on_bool(bool value, Code&) { return last(JsonKind::boolean, value ? "true" : "false"); }
  bool on_null(Code&) { return last(JsonKind::null, "null"); }

  bool on_key_part(Piece text, std::size_t, Code&) {
    key_.append(text.data(), text.size());
    return true;
  }

  bool on_key(Piece text, std::size_t, Code&) {
    listener_.key(key_.append(text.data(), text.size()));
    key_.clear();
    return true;
  }

 private:
  bool begin(JsonKind kind) {
    listener_.begin(kind);
    return true;
  }

  bool end(JsonKind kind) {
    in_scalar_ = false;
    listener_.end(kind);
    return true;
  }

  bool part(JsonKind kind, Piece text) {
    if (!std::exchange(in_scalar_, true)) begin(kind);
    listener_.piece({text.data(), text.size()});
    return true;
  }

  bool last(JsonKind kind, Piece text) { return part(kind, text) && end(kind); }

  JsonListener& listener_;
  std::string key_;
  bool in_scalar_ = false;
};

constexpr std::size_t unit_escape_length = 6;

/// Whether `text` starts with the \u escape of one of the 1024 code units from `first`.
bool escapes_surrogate(std::string_view text, unsigned first) {
  if (text.size() < unit_escape_length || !text.starts_with("\\u")) return false;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + unit_escape_length, unit, 16);
  return unit >= first && unit < first + 0x400;
}

/// JavaScript writes half a pair when it cuts a string inside an emoji, and Boost.JSON refuses
/// that. Returns how much of `text` is settled.
std::size_t mend_surrogates(std::string& text, bool more_may_come) {
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    if (more_may_come && text.size() - at < 2 * unit_escape_length) return at;
    if (text[at + 1] != 'u') continue;
    const std::string_view rest = std::string_view(text).substr(at);
    const bool high = escapes_surrogate(rest, 0xd800);
    if (high && escapes_surrogate(rest.substr(unit_escape_length), 0xdc00)) {
      at += unit_escape_length;
    } else if (high || escapes_surrogate(rest, 0xdc00)) {
      text.replace(at, unit_escape_length, "\\ufffd");
    }
  }
  return text.size();
}

boost::json::parse_options forgiving_options() {
  boost::json::parse_options options;
  options.max_depth = 256;
  options.allow_invalid_utf8 = true;
  options.allow_infinity_and_nan = true;
  return options;
}

}  // namespace

class JsonStream::Parser {
 public:
  explicit Parser(JsonListener& listener) : parser_(forgiving_options(), listener) {}

  bool write(std::string_view bytes, bool more_may_come) {
    if (error_) return false;
    held_ += bytes;
    const std::size_t settled = mend_surrogates(held_, more_may_come);
    for (std::size_t used = 0; !error_;) {
      used += parser_.write_some(more_may_come, held_.data() + used, settled - used, error_);
      if (used == settled) break;
      parser_.reset();  // It stops short only where another value begins.
    }
    held_.erase(0, settled);
    return !error_;
  }

 private:
  boost::json::basic_parser<EventRelay> parser_;
  boost::json::error_code error_;
  std::string held_;
};

JsonStream::JsonStream(JsonListener& listener) : parser_(std::make_unique<Parser>(listener)) {}

JsonStream::~JsonStream() = default;

bool JsonStream::feed(std::string_view bytes) {
  return parser_->write(bytes, true);
}

bool JsonStream::finish() {
  return parser_->write({}, false);
}

std::string escape_json(std::string_view bytes) {
  const std::string quoted = boost::json::serialize(boost::json::string_view(bytes));
  return quoted.substr(1, quoted.size() - 2);
}

void ScalarHash::add(std::string_view bytes) {
  // FNV-1a
  for (const unsigned char byte : bytes) state_ = (state_ ^ byte) * 0x100000001b3;
}

std::uint64_t ScalarHash::take() {
  // Unmixed, the hashes of short scalars would add up alike: 1 and 4 as 2 and 3.
  const std::uint64_t hash = std::exchange(state_, basis);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&hash), sizeof hash});
}

}  // namespace sandkeep::connectors
