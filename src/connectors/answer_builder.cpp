#include "sandkeep/connectors/answer_builder.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::connectors {

AnswerBuilder::AnswerBuilder(std::shared_ptr<const Intake> intake)
    : intake_(std::move(intake)), answer_{.text = Spool(intake_), .structured = Spool(intake_)} {}

void AnswerBuilder::count(std::uint64_t& total, std::size_t more) const {
  total += more;
  if (total <= intake_->max_bytes) return;
  fail(ErrorCode::failed, "it is over the limit of {} (the connector's `max_result`). Ask for less",
       format_size(intake_->max_bytes));
}

void AnswerBuilder::begin_text() {
  ++answer_.text_blocks;
  if (!at_line_start_) add_text("\n");
}

void AnswerBuilder::add_text(std::string_view bytes) {
  count(content_bytes_, bytes.size());
  answer_.text.append(bytes);
  if (!bytes.empty()) at_line_start_ = bytes.ends_with('\n');
}

void AnswerBuilder::begin_attachment() {
  constexpr std::size_t max_attachments = 100;
  if (answer_.attachments.size() == max_attachments) {
    fail(ErrorCode::failed, "it is over the limit of {} images and files", max_attachments);
  }
  answer_.attachments.push_back({.bytes = Spool(intake_)});
  attachment_open_ = true;
}

void AnswerBuilder::add_base64(std::string_view digits) {
  undecoded_ += digits;
  std::erase_if(undecoded_, [](char digit) { return digit == '\n' || digit == '\r'; });
  decode(undecoded_.size() / 4 * 4);
}

void AnswerBuilder::decode(std::size_t digits) {
  const std::string bytes = decode_base64(std::string_view(undecoded_).substr(0, digits));
  undecoded_.erase(0, digits);
  count(content_bytes_, bytes.size());
  answer_.attachments.back().bytes.append(bytes);
}

void AnswerBuilder::end_block(const Json& rest) {
  if (std::exchange(attachment_open_, false)) {
    decode(undecoded_.size());
    answer_.attachments.back().media_type =
        abbreviate(text_at(rest.contains("resource") ? rest["resource"] : rest, "mimeType"));
  } else if (text_at(rest, "type") == "resource_link") {
    begin_text();
    add_text(trim(fmt::format("Link: {} <{}> {}", text_at(rest, "name"), text_at(rest, "uri"),
                              text_at(rest, "description"))));
  }
}

void AnswerBuilder::spell(std::string_view json) {
  count(structured_bytes_, json.size());
  answer_.structured.append(json);
}

void AnswerBuilder::begin_structured(JsonKind kind) {
  if (std::exchange(comma_due_, false)) spell(",");
  in_string_ = kind == JsonKind::string;
  if (kind == JsonKind::object) spell("{");
  if (kind == JsonKind::array) spell("[");
  if (in_string_) spell("\"");
}

void AnswerBuilder::end_structured(JsonKind kind) {
  comma_due_ = true;
  if (kind == JsonKind::object) spell("}");
  if (kind == JsonKind::array) spell("]");
  if (kind == JsonKind::string) spell("\"");
}

void AnswerBuilder::add_structured_key(const std::string& name) {
  begin_structured(JsonKind::string);
  add_structured(name);
  spell("\":");
}

void AnswerBuilder::add_structured(std::string_view bytes) {
  if (in_string_) {
    spell(escape_json(bytes));
  } else {
    spell(bytes);
  }
}

Answer AnswerBuilder::finish() {
  answer_.text.finish();
  answer_.structured.finish();
  for (Attachment& attachment : answer_.attachments) attachment.bytes.finish();
  if (answer_.structured.read(0, 4) == "null") answer_.structured = {};
  return std::move(answer_);
}

}  // namespace sandkeep::connectors
