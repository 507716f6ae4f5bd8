#pragma once

#include <map>
#include <string>

#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::sandbox {

/// The folder in `/outputs` that has what `sandkeep rebuild` needs.
inline constexpr const char* export_folder = "sandkeep-export";

/// Puts the server's own files in a sandbox's outputs, from the host. It follows no link, and
/// replaces nothing of the user's. It blocks, and a sandbox has one at a time.
class OutputWriter {
 public:
  explicit OutputWriter(const Folders& folders);

  /// Writes the file as `name`, or as NAME-2.EXT and so on if that is something other than what was
  /// last written there. Returns the name.
  std::string publish(const std::string& name, std::string_view bytes);
  /// Removes what `publish` wrote for `name`, unless the user has changed it.
  void withdraw(const std::string& name);
  /// Writes a file in `export_folder`.
  void keep(const std::string& name, std::string_view bytes);
  /// The names of the published files that are still as they were written.
  [[nodiscard]] std::vector<std::string> published() const;
  /// The paths in `/outputs` at which this writer has made a file, drafts included.
  [[nodiscard]] const std::vector<std::string>& touched() const { return touched_; }

 private:
  [[nodiscard]] bool is_ours(const std::string& name) const;
  void put(const Fd& folder, const fs::path& path, std::string_view bytes);

  Fd outputs_;
  fs::path ledger_;
  /// Of each file that was published.
  std::map<std::string, std::string> digests_;
  std::vector<std::string> touched_;
};

}  // namespace sandkeep::sandbox
