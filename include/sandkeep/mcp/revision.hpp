#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace sandkeep::mcp {

/// Revisions are dates, so they compare in the order in which they came out.
using Revision = std::string_view;

inline constexpr Revision with_batches = "2025-03-26";
inline constexpr Revision with_annotations = "2025-03-26";
inline constexpr Revision with_progress_messages = "2025-03-26";
inline constexpr Revision with_titles = "2025-06-18";

/// Those that open with `initialize`, oldest first.
inline constexpr std::array<Revision, 4> handshake_revisions{"2024-11-05", "2025-03-26",
                                                             "2025-06-18", "2025-11-25"};
/// Names itself in every request, and has no session.
inline constexpr Revision stateless_revision = "2026-07-28";

/// The handshake revision of this name, which outlives `name`.
inline std::optional<Revision> find_handshake_revision(std::string_view name) {
  const auto* const known = std::ranges::find(handshake_revisions, name);
  return known == handshake_revisions.end() ? std::nullopt : std::optional(*known);
}

}  // namespace sandkeep::mcp
