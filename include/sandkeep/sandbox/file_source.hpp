#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {

/// Where `path`, as a user gave it, is below /outputs. Nothing if it is elsewhere.
std::optional<fs::path> within_outputs(const std::string& path);

/// Opens a file or folder of the sandbox's outputs on the host, following no link. Blocks.
Fd open_output(const Folders& folders, const fs::path& relative);

/// One regular file of a sandbox, to be read in pieces. An output is read on the host, so that the
/// sandbox may be asleep or gone; any other file comes from the agent.
class FileSource {
 public:
  /// Throws `not_found` if there is no such file, and `invalid` if it is not a regular one.
  static Task<std::shared_ptr<FileSource>> open(std::shared_ptr<Sandbox> sandbox, fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return stamp_.size; }
  /// Differs for each file and after each change.
  [[nodiscard]] std::string version() const;
  /// Empty unless the file is open on the host.
  [[nodiscard]] const Fd& on_host() const { return on_host_; }

  /// At most `wanted` bytes from `offset`, and none past the size that the file had when opened.
  /// Throws if it has changed since, other than by growing.
  Task<std::string> read(std::uint64_t offset, std::size_t wanted);

 private:
  Task<guest::FileStamp> fetch(std::uint64_t offset);

  std::shared_ptr<Sandbox> sandbox_;
  fs::path path_;
  Fd on_host_;
  guest::FileStamp stamp_;
  std::uint64_t piece_offset_ = 0;
  std::string piece_;
};

}  // namespace sandkeep::sandbox
