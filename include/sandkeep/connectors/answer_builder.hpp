#pragma once

#include "sandkeep/connectors/answer.hpp"
#include "sandkeep/connectors/json_stream.hpp"

namespace sandkeep::connectors {

/// Spools the parts of a tool's result as they come. Throws past the intake's limits.
class AnswerBuilder {
 public:
  explicit AnswerBuilder(std::shared_ptr<const Intake> intake);

  void begin_text();
  void add_text(std::string_view bytes);
  void begin_attachment();
  void add_base64(std::string_view digits);
  /// `rest` is a content block without its text or data.
  void end_block(const Json& rest);

  // The events of `structuredContent`, which is spelled anew.
  void begin_structured(JsonKind kind);
  void end_structured(JsonKind kind);
  void add_structured_key(const std::string& name);
  void add_structured(std::string_view bytes);

  Answer finish();

 private:
  void count(std::uint64_t& total, std::size_t more) const;
  void spell(std::string_view json);
  void decode(std::size_t digits);

  std::shared_ptr<const Intake> intake_;
  Answer answer_;
  std::uint64_t content_bytes_ = 0;
  std::uint64_t structured_bytes_ = 0;
  bool at_line_start_ = true;
  bool attachment_open_ = false;
  std::string undecoded_;
  bool in_string_ = false;
  bool comma_due_ = false;
};

}  // namespace sandkeep::connectors
