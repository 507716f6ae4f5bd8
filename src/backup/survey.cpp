#include <fcntl.h>

#include "sandkeep/backup/archive.hpp"
#include "sandkeep/base/crypto.hpp"

namespace sandkeep::backup {
namespace {

/// tar unpacks by whole paths, which the kernel limits to 4096 bytes.
constexpr std::size_t max_path_bytes = 4000;
constexpr int max_folder_depth = 256;

void survey_entry(const Fd& parent, const std::string& name, std::size_t path_bytes, int depth,
                  Survey& total) {
  if (path_bytes > max_path_bytes || depth > max_folder_depth) {
    fail(ErrorCode::invalid, "it has a path of over {} bytes or {} folders", max_path_bytes,
         max_folder_depth);
  }
  struct stat status{};
  check(::fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine a file");
  // No program can set the time of the last change back. Merely starting a container changes that
  // of its top folders.
  const timespec changed = depth == 0 && S_ISDIR(status.st_mode) ? timespec{} : status.st_ctim;
  total.fingerprint = sha256(fmt::format(
      "{}{} {} {} {} {} {} {} {}.{}", total.fingerprint, depth, name, status.st_ino, status.st_mode,
      status.st_uid, status.st_gid, status.st_size, changed.tv_sec, changed.tv_nsec));
  total.bytes += status.st_blocks * S_BLKSIZE;
  if (!S_ISDIR(status.st_mode)) return;
  const Fd folder = open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
  for (const std::string& child : list_folder(folder)) {
    survey_entry(folder, child, path_bytes + 1 + child.size(), depth + 1, total);
  }
}

}  // namespace

Survey survey(const Source& source) {
  const Fd folder = open_path(source.folder, O_RDONLY);
  Survey total;
  for (const std::string& member : source.members) {
    survey_entry(folder, member, member.size(), 0, total);
  }
  total.fingerprint = to_hex(total.fingerprint.substr(0, 16));
  return total;
}

}  // namespace sandkeep::backup
