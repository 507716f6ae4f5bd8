#pragma once
// What changed a sandbox besides its steps, so that an export can put it in its place among them.

#include <string>
#include <vector>

#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::sandbox {

/// A larger file is taken from the sandbox when it is exported, if it has not changed since.
inline constexpr std::size_t max_journaled_content = mib;

enum class EventKind : std::uint8_t { unknown, write, clone, mount, packages, rollback };
NLOHMANN_JSON_SERIALIZE_ENUM(EventKind, {{EventKind::unknown, "unknown"},
                                         {EventKind::write, "write"},
                                         {EventKind::clone, "clone"},
                                         {EventKind::mount, "mount"},
                                         {EventKind::packages, "packages"},
                                         {EventKind::rollback, "rollback"}})

/// Stored in journals and exports: add members with defaults, and rename nothing.
struct Event {
  EventKind kind = EventKind::unknown;
  StepNumber after_step = 0;
  std::int64_t at_ms = 0;
  /// The file, the clone's folder, or the run's name.
  std::string path;

  // Of a write. `content` is base64, and counts only if `inlined`.
  std::string content;
  bool inlined = false;
  bool append = false;
  bool executable = false;
  /// In an export: the file that has what is not inlined, if it could be kept.
  std::string copy;

  // Of a clone.
  std::string url;
  std::string ref;
  std::string commit;
  int depth = 1;

  /// Those that came or changed, and whether the next step was what installed them.
  std::vector<guest::Package> packages;
  bool by_next_step = false;

  /// Of a rollback: the last step whose effects the variables still hold.
  StepNumber back_to = 0;
};
SANDKEEP_JSON(Event, kind, after_step, at_ms, path, content, inlined, append, executable, copy, url,
              ref, commit, depth, packages, by_next_step, back_to)

/// The event for a piece that is about to be written, with secrets masked.
Event write_event(const guest::FilePiece& piece, std::string_view bytes, const Details& details);

/// A failure is logged: what the event tells of has happened all the same.
void append_event(const Folders& folders, Event event);

/// In the order of their steps. Blocks.
std::vector<Event> read_journal(const Folders& folders);

}  // namespace sandkeep::sandbox
