#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::memory {

inline constexpr std::size_t max_note_bytes = 4000;

// The values of both are stored.
enum class Scope : std::uint8_t { personal, organization };
NLOHMANN_JSON_SERIALIZE_ENUM(Scope,
                             {{Scope::personal, "personal"}, {Scope::organization, "organization"}})

/// A preference is shown to each of its author's new sandboxes; a finding, when it is looked for.
enum class Kind : std::uint8_t { finding, preference };
NLOHMANN_JSON_SERIALIZE_ENUM(Kind, {{Kind::finding, "finding"}, {Kind::preference, "preference"}})

/// One memory.
struct Note {
  std::string id;
  Scope scope = Scope::personal;
  Kind kind = Kind::finding;
  std::string author;
  /// Empty unless the author named one.
  std::string sandbox_id;
  Timestamp created_at;
  Timestamp expires_at;
  std::string text;

  /// Its author may, and for one that everybody reads, the operator too.
  [[nodiscard]] bool deletable_by(const std::string& account) const;
};

/// For a personal note whose author did not say which it is.
Kind kind_by_wording(std::string_view text);

/// `text` as a JSON string on one line, of about `max_bytes` at most. Whatever it holds, it cannot
/// end the quotation, start a line, hide characters or pass for the line that ends a reply.
std::string quotation(std::string_view text, std::size_t max_bytes = 2 * max_note_bytes);

}  // namespace sandkeep::memory
