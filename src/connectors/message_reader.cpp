#include "sandkeep/connectors/message_reader.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/answer_builder.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t max_bytes_parsed_on_loop = 32 * kib;
constexpr std::size_t parsing_batch = mib;
constexpr std::size_t max_envelope_bytes = 32 * mib;
/// About what a value costs in memory besides its text.
constexpr std::size_t bytes_per_value = 64;

/// Where a value goes.
enum class Sink : std::uint8_t { envelope, text, attachment, structured };

}  // namespace

/// Builds the envelope as a document, and diverts what may be large to an AnswerBuilder.
class MessageReader::Parse final : JsonListener {
 public:
  explicit Parse(const std::shared_ptr<const Intake>& intake) : intake_(intake), answer_(intake) {}

  [[nodiscard]] const std::string& fault() const { return message_.fault; }

  void feed(std::string_view bytes) { stream_.feed(bytes); }

  Message finish() {
    if (!stream_.finish() && fault().empty()) message_.fault = "it is not valid JSON";
    unless_refused([&] { message_.answer = answer_.finish(); });
    message_.answer.fingerprints = fingerprints_;
    if (!fault().empty()) message_.envelope = {{"id", id_}};
    return std::move(message_);
  }

 private:
  template <typename Work>
  void unless_refused(Work work) {
    try {
      if (fault().empty()) work();
    } catch (const Error& error) {
      message_.fault = error.what();
    }
  }

  [[nodiscard]] bool within_result(std::string_view member) const {
    return path_.size() >= 2 && path_[0] == "result" && path_[1] == member;
  }

  [[nodiscard]] bool at_block() const { return path_.size() == 3 && within_result("content"); }
  [[nodiscard]] bool at_id() const { return path_.size() == 1 && path_[0] == "id"; }

  [[nodiscard]] Sink sink_for(JsonKind kind) const {
    if (within_result("structuredContent")) return Sink::structured;
    if (kind != JsonKind::string || !within_result("content")) return Sink::envelope;
    const bool in_resource = path_.size() == 5 && path_[3] == "resource";
    if (path_.size() != 4 && !in_resource) return Sink::envelope;
    if (path_.back() == "text") return Sink::text;
    return path_.back() == (in_resource ? "blob" : "data") ? Sink::attachment : Sink::envelope;
  }

  void begin(JsonKind kind) override {
    sink_ = sink_for(kind);
    scalar_.clear();
    unless_refused([&] {
      if (at_block()) bytes_before_block_ = envelope_bytes_;
      if (sink_ == Sink::text) answer_.begin_text();
      if (sink_ == Sink::attachment) answer_.begin_attachment();
      if (sink_ == Sink::structured) answer_.begin_structured(kind);
      if (sink_ == Sink::envelope && is_container(kind)) {
        open_.push_back(&place(kind == JsonKind::object ? Json::object() : Json::array()));
      }
    });
    if (is_container(kind)) path_.emplace_back();
  }

  void key(const std::string& name) override {
    path_.back() = name;
    if (path_.size() > 2 && within_result("structuredContent")) {
      unless_refused([&] { answer_.add_structured_key(name); });
    }
  }

  void piece(std::string_view bytes) override {
    if (at_id() && id_text_.size() < kib) id_text_ += bytes;
    unless_refused([&] {
      hash_.add(bytes);
      if (sink_ == Sink::text) answer_.add_text(bytes);
      if (sink_ == Sink::attachment) answer_.add_base64(bytes);
      if (sink_ == Sink::structured) answer_.add_structured(bytes);
      if (sink_ == Sink::envelope) {
        charge(bytes.size());
        scalar_ += bytes;
      }
    });
  }

  void end(JsonKind kind) override {
    if (is_container(kind)) path_.pop_back();
    if (at_id()) id_ = leading_number(id_text_);
    unless_refused([&] {
      sink_ = sink_for(kind);
      if (sink_ == Sink::structured) answer_.end_structured(kind);
      if (!is_container(kind)) {
        end_scalar(kind);
      } else if (sink_ == Sink::envelope) {
        end_container();
      }
    });
  }

  void end_scalar(JsonKind kind) {
    const std::uint64_t hash = hash_.take();
    if (sink_ == Sink::text) fingerprints_.texts += hash;
    if (sink_ == Sink::structured) fingerprints_.structured += hash;
    if (within_result("content")) fingerprints_.blocks += hash;
    if (sink_ != Sink::envelope) return;
    Json value = kind == JsonKind::string ? Json(intake_->mask.replace(std::move(scalar_)))
                                          : Json::parse(scalar_, nullptr, false);
    place(value.is_discarded() ? Json() : std::move(value));
  }

  /// A content block is let go of at once, since there may be one for each row of a table.
  void end_container() {
    if (at_block()) answer_.end_block(*open_.back());
    open_.pop_back();
    if (!at_block()) return;
    open_.back()->clear();
    envelope_bytes_ = bytes_before_block_;
  }

  Json& place(Json value) {
    if (open_.empty()) return message_.envelope = std::move(value);
    charge(bytes_per_value + path_.back().size());
    if (open_.size() > max_json_depth) {
      fail(ErrorCode::failed, "it nests deeper than the limit of {} levels", max_json_depth);
    }
    Json& parent = *open_.back();
    if (parent.is_array()) return parent.emplace_back(std::move(value));
    return parent[path_.back()] = std::move(value);
  }

  void charge(std::size_t bytes) {
    envelope_bytes_ += bytes;
    if (envelope_bytes_ <= max_envelope_bytes) return;
    fail(ErrorCode::failed, "what it has besides content is over the limit of {}",
         format_size(max_envelope_bytes));
  }

  std::shared_ptr<const Intake> intake_;
  JsonStream stream_{*this};
  Message message_;
  AnswerBuilder answer_;
  /// The current key in each open container; empty in an array.
  std::vector<std::string> path_;
  /// Those of the containers that are in the envelope.
  std::vector<Json*> open_;
  Sink sink_ = Sink::envelope;
  std::string scalar_;
  std::string id_text_;
  Json id_;
  std::size_t envelope_bytes_ = 0;
  std::size_t bytes_before_block_ = 0;
  ScalarHash hash_;
  Fingerprints fingerprints_;
};

MessageReader::MessageReader(std::shared_ptr<const Intake> intake) : intake_(std::move(intake)) {}

MessageReader::~MessageReader() = default;

Task<> MessageReader::feed(std::string_view bytes) {
  held_ += bytes;
  if (held_.size() >= parsing_batch) co_await parse_held();
}

Task<> MessageReader::parse_held() {
  if (!parse_) parse_ = std::make_unique<Parse>(intake_);
  const std::string batch = std::exchange(held_, {});
  co_await off_loop([&] { parse_->feed(batch); });
  if (parse_->fault().empty()) co_return;
  skipped_ += batch.size();
  if (skipped_ > 2 * std::max(intake_->max_bytes, 32 * mib)) {
    fail(ErrorCode::failed, "sent an answer that was not kept: {}", parse_->fault());
  }
}

Task<std::optional<Message>> MessageReader::take() {
  const std::string rest = std::exchange(held_, {});
  skipped_ = 0;
  if (!parse_ && trim(rest).empty()) co_return std::nullopt;
  const bool small = !parse_ && rest.size() <= max_bytes_parsed_on_loop;
  const std::unique_ptr<Parse> parse =
      parse_ ? std::move(parse_) : std::make_unique<Parse>(intake_);
  const auto finish = [&] {
    parse->feed(rest);
    return parse->finish();
  };
  if (small) co_return finish();
  co_return co_await off_loop(finish);
}

}  // namespace sandkeep::connectors
