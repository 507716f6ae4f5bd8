#pragma once

// JSON of any size, read piece by piece in constant memory.

#include <cstdint>
#include <memory>
#include <string>

namespace sandkeep::connectors {

enum class JsonKind : std::uint8_t { object, array, string, number, boolean, null };

inline bool is_container(JsonKind kind) {
  return kind == JsonKind::object || kind == JsonKind::array;
}

class JsonListener {
 public:
  virtual ~JsonListener() = default;

  /// Any value starts with this, and ends with `end`.
  virtual void begin(JsonKind kind) = 0;
  virtual void end(JsonKind kind) = 0;
  virtual void key(const std::string& name) = 0;
  /// Some of a string, unescaped, or of the spelling of a number, a boolean or null.
  virtual void piece(std::string_view bytes) = 0;
};

/// Reads any number of values, one after another. It takes what programs really write: NaN, bytes
/// that are not UTF-8, and halves of surrogate pairs, which become U+FFFD.
class JsonStream {
 public:
  explicit JsonStream(JsonListener& listener);
  ~JsonStream();

  /// Both return false from the point where the text is not JSON.
  bool feed(std::string_view bytes);
  bool finish();

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

/// `bytes` as they are spelled inside a JSON string. They may end within a character.
std::string escape_json(std::string_view bytes);

/// Hashes a scalar, however it is cut into pieces. The sum over a document's scalars stands for its
/// data, whatever the layout, the keys and their order.
class ScalarHash {
 public:
  void add(std::string_view bytes);
  /// Starts on the next.
  std::uint64_t take();

 private:
  static constexpr std::uint64_t basis = 0xcbf29ce484222325;
  std::uint64_t state_ = basis;
};

}  // namespace sandkeep::connectors
