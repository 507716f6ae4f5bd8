#pragma once

// One skill in the Agent Skills format: a folder with SKILL.md, and any other files.

#include <map>
#include <string>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::skills {

inline constexpr const char* main_file = "SKILL.md";

struct Skill {
  /// Has a `name` and a `description`, both strings.
  Json front_matter;
  /// Contents by relative path. SKILL.md and `#!` scripts have lost any byte order mark and CRLF.
  std::map<std::string, std::string> files;

  [[nodiscard]] std::uint64_t size() const;
};

/// Whether a name is one that editors, git and file managers leave behind.
bool is_litter(std::string_view name);

/// Reads the skill in `shelf / name`, following links only as far as they stay in `shelf`. Throws
/// for the first thing that is wrong with it. Blocks.
Skill read_skill(const fs::path& shelf, const std::string& name);

/// The front matter of a SKILL.md with Unix line ends, which must fit the format and name `folder`.
Json read_front_matter(std::string_view text, std::string_view folder);

}  // namespace sandkeep::skills
