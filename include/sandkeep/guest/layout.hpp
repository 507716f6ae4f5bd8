#pragma once

// Where things are inside a sandbox.

#include <filesystem>
#include <string>

namespace sandkeep::guest::layout {

inline constexpr const char* workspace = "/workspace";
inline constexpr const char* outputs = "/outputs";
inline constexpr const char* figures = "/outputs/figures";
inline constexpr const char* runs = "/runs";
inline constexpr const char* skills = "/skills";
inline constexpr const char* step_logs = "/var/log/sandkeep";
inline constexpr const char* shell_state = "/var/lib/sandkeep/shell";
inline constexpr const char* setup_context = "/var/lib/sandkeep/setup";

inline constexpr const char* programs = "/.sandkeep/guest";
inline constexpr const char* agent = "/.sandkeep/guest/agent";
inline constexpr const char* kernel = "/.sandkeep/guest/python/sandkeep_kernel";
inline constexpr const char* adopt_clone = "/.sandkeep/guest/adopt-clone";
inline constexpr const char* run_setup = "/.sandkeep/guest/run-setup";
inline constexpr const char* rebuild_helper = "/.sandkeep/guest/rebuild";
/// The manifests that `rebuild_from` installs.
inline constexpr const char* pins = "/var/lib/sandkeep/pins";
/// What `sandkeep rebuild` brings in for its own use, which is no part of the analysis.
inline constexpr const char* rebuild_scratch = "/var/lib/sandkeep/rebuild/";

/// In memory, so that it works on a full disk.
inline constexpr const char* scratch = "/.sandkeep/scratch";
/// Read-only: a kernel maps its snapshot, so a change to the file would change variables.
inline constexpr const char* snapshots = "/.sandkeep/snapshots";
/// Snapshots being written. The daemon moves a complete one into `snapshots`.
inline constexpr const char* drafts = "/.sandkeep/drafts";
/// Read-only: what the daemon hands in.
inline constexpr const char* inbox = "/.sandkeep/inbox";

/// What a path that a user gave means.
inline std::filesystem::path resolve(const std::string& path) {
  if (path == "~" || path.starts_with("~/")) return "/root" + path.substr(1);
  return std::filesystem::path(workspace) / path;
}

}  // namespace sandkeep::guest::layout
