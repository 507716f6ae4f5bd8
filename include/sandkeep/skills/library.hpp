#pragma once

#include <vector>

#include "sandkeep/skills/skill.hpp"

namespace sandkeep::skills {

/// All the skills on offer, as they were when they were read.
struct Library {
  std::map<std::string, Skill> skills;
  /// What was left out, and why.
  std::vector<std::string> problems;
};

/// The skills that come with sandkeep, and those in `operators_shelf` unless that is empty. The
/// operator's replace any of the same name. Blocks.
Library read_library(const fs::path& operators_shelf);

/// Replaces `target` with a folder that has one for each skill. Blocks.
void write_library(const Library& library, const fs::path& target);

}  // namespace sandkeep::skills
