#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/base/fd.hpp"

namespace sandkeep {

namespace fs = std::filesystem;

/// Opens with O_CLOEXEC added.
Fd open_path(const fs::path& path, int flags, mode_t mode = 0644);

/// Opens `relative` under `root` without following any link or leaving `root`. The host reaches
/// whatever a sandbox wrote only through this.
Fd open_beneath(const Fd& root, const fs::path& relative, int flags, mode_t mode = 0);

/// A short path to an open file, for calls that take no descriptor.
fs::path path_of(const Fd& file);

struct stat stat_of(const Fd& file);

/// The names in an open folder, sorted. Stops after `limit` of them.
std::vector<std::string> list_folder(const Fd& folder,
                                     std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Reads until the end, or until `limit` bytes.
std::string read_all(int fd, std::size_t limit = std::numeric_limits<std::size_t>::max());
void write_all(int fd, std::string_view bytes, std::string_view subject);

std::string read_file(const fs::path& path);
/// Refuses a file of over `limit` bytes, without reading further.
std::string read_bounded(const Fd& file, std::size_t limit, const fs::path& name);
/// Nothing if the file cannot be read, as when its process has just exited.
std::optional<std::string> try_read_file(const fs::path& path);
/// A plain write, for scratch and kernel files. Data that matters goes through AtomicFile.
void write_file(const fs::path& path, std::string_view bytes);
bool try_write_file(const fs::path& path, std::string_view bytes);

/// Bytes that an unprivileged writer may still use on the file system of `path`.
std::uint64_t free_space(const fs::path& path);

/// Returns when all that was written to the file system of `path` is on disk.
void flush_file_system(const fs::path& path);

/// A file that replaces its destination whole, and durably, on `commit`, or not at all.
class AtomicFile {
 public:
  /// A link at `destination` is followed, and an existing file's permissions are kept. The draft is
  /// made in the one of `draft_folders` that is on the same file system, else beside `destination`.
  explicit AtomicFile(const fs::path& destination, std::span<const fs::path> draft_folders = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const Fd& fd() const { return file_; }
  void write(std::string_view bytes);
  void commit();

 private:
  fs::path destination_;
  fs::path draft_;
  Fd file_;
};

/// Removes the drafts that a process was killed too soon to remove.
void remove_drafts(const fs::path& folder);

void replace_file(const fs::path& path, std::string_view bytes);

}  // namespace sandkeep
