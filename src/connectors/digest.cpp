#include "sandkeep/connectors/digest.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/connectors/json_shape.hpp"

namespace sandkeep::connectors {
namespace {

/// Chat apps refuse results over about 1 MB, and base64 adds a third.
constexpr std::size_t max_shown_image_bytes = 700 * kib;

/// The text, the structured content, or both if they differ. Servers are told to send both.
std::vector<const Spool*> distinct_forms(const Answer& answer) {
  const Fingerprints& prints = answer.fingerprints;
  if (answer.structured.empty()) return {&answer.text};
  if (answer.text_blocks == 0 && answer.attachments.empty()) return {&answer.structured};
  if (prints.structured == prints.texts || prints.structured == prints.blocks) {
    return {&answer.text};
  }
  const std::optional<JsonShape> json = json_shape_of(answer.text, 0);
  if (!json || json->fingerprint != prints.structured) return {&answer.text, &answer.structured};
  // A list may come as a block for each item, and is then easier to load as one document.
  return {answer.text_blocks > 1 ? &answer.structured : &answer.text};
}

class Digester {
 public:
  explicit Digester(const Allowance& allowance) : left_(allowance) {}

  void add_text(const Spool& text, std::string_view media_type = {}) {
    constexpr std::size_t longest_character = 4;
    if (text.size() > longest_character * left_.characters) {
      add_parcel(text, media_type);
      return;
    }
    const std::string whole = text.read(0, text.size());
    const std::size_t characters = count_characters(whole);
    const std::size_t lines = count_lines(text);
    if (characters > left_.characters || lines > left_.lines) {
      add_parcel(text, media_type);
      return;
    }
    left_.characters -= characters;
    left_.lines -= lines;
    append_line(digest_.text, whole);
    digest_.bytes += text.size();
  }

  void add_attachment(const Attachment& attachment) {
    constexpr std::array shown_types{"image/gif", "image/jpeg", "image/png", "image/webp"};
    const auto& [media_type, bytes] = attachment;
    if (std::ranges::count(shown_types, media_type) > 0 && bytes.size() <= image_bytes_left_) {
      image_bytes_left_ -= bytes.size();
      digest_.images.push_back({media_type, encode_base64(bytes.read(0, bytes.size()))});
      digest_.bytes += bytes.size();
    } else if (is_text(bytes.read(0, 4 * left_.characters + kib), media_type)) {
      add_text(bytes, media_type);
    } else {
      add_parcel(bytes, media_type);
    }
  }

  Digest take() { return std::move(digest_); }

 private:
  /// Each further preview is shorter, so that many together stay small.
  void add_parcel(const Spool& data, std::string_view media_type) {
    const std::size_t preview_bytes = left_.preview_bytes / (digest_.parcels.size() + 1);
    digest_.parcels.push_back({&data, preview_of(data, media_type, preview_bytes)});
    digest_.bytes += data.size();
  }

  Allowance left_;
  std::size_t image_bytes_left_ = max_shown_image_bytes;
  Digest digest_;
};

}  // namespace

Digest digest_of(const Answer& answer, const Allowance& allowance) {
  Digester digester(allowance);
  for (const Spool* form : distinct_forms(answer)) digester.add_text(*form);
  for (const Attachment& attachment : answer.attachments) digester.add_attachment(attachment);
  return digester.take();
}

}  // namespace sandkeep::connectors
