#pragma once

// What a sandbox's copy is made of.

#include "sandkeep/backup/archive.hpp"
#include "sandkeep/backup/entry.hpp"
#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::backup {

inline constexpr const char* files_part = "files";
inline constexpr const char* history_part = "history";
inline constexpr const char* outputs_part = "outputs";

/// In the history's archive: records like the daemon's own, with nothing but the sandbox's steps.
inline constexpr const char* steps_file = "steps.db";
void remove_steps_file(const sandbox::Folders& folders);

/// Changes whenever a sandbox may have. It looks into no folder.
std::string stamp_of(const sandbox::SandboxRecord& record, const sandbox::Folders& folders);

struct OwnPart {
  Source source;
  Survey survey;
};

/// The parts that are the sandbox's alone, by name, except those that would be empty. Blocks.
std::map<std::string, OwnPart> own_parts(const sandbox::SandboxRecord& record,
                                         const sandbox::Folders& folders,
                                         sandbox::StepNumber last_step);

enum class Images : std::uint8_t { included, left_out };

/// The folders that it stands on, which never change and which others share, by their parts' names.
std::map<std::string, fs::path> shared_parts(const sandbox::Details& details,
                                             const config::Config& config,
                                             Images images = Images::included);

}  // namespace sandkeep::backup
