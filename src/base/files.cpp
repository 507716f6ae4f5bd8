#include "sandkeep/base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <memory>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep {
namespace {

/// Unlike fs::weakly_canonical, this also follows a link to a file that does not exist yet.
fs::path link_target(fs::path path) {
  constexpr int max_hops = 40;
  std::error_code unreadable;
  for (int hop = 0; fs::is_symlink(path, unreadable); ++hop) {
    if (hop == max_hops) fail_with_errno(ELOOP, "write", path.native());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

constexpr std::string_view draft_prefix = ".sandkeep-";
constexpr std::size_t draft_token_size = 8;

fs::path place_draft(const fs::path& beside, std::span<const fs::path> folders) {
  const auto device_of = [](const fs::path& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) == 0 ? std::optional(status.st_dev) : std::nullopt;
  };
  const auto device = folders.empty() ? std::nullopt : device_of(beside);
  const auto found = device ? std::ranges::find(folders, device, device_of) : folders.end();
  return (found == folders.end() ? beside : *found) /
         fmt::format("{}{}", draft_prefix, random_token(draft_token_size));
}

}  // namespace

Fd open_path(const fs::path& path, int flags, mode_t mode) {
  return Fd(check(::open(path.c_str(), flags | O_CLOEXEC, mode), "open", path.native()));
}

Fd open_beneath(const Fd& root, const fs::path& relative, int flags, mode_t mode) {
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
               .mode = mode,
               .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  const long fd = ::syscall(SYS_openat2, root.get(), relative.c_str(), &how, sizeof how);
  return Fd(static_cast<int>(check(fd, "open", relative.native())));
}

fs::path path_of(const Fd& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

struct stat stat_of(const Fd& file) {
  struct stat status{};
  check(::fstat(file.get(), &status), "examine a file");
  return status;
}

std::vector<std::string> list_folder(const Fd& folder, std::size_t limit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(path_of(folder).c_str()), ::closedir);
  if (!stream) fail_with_errno(errno, "list a folder");
  std::vector<std::string> names;
  while (names.size() < limit) {
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string read_all(int fd, std::size_t limit) {
  std::string bytes;
  std::array<char, 16384> piece;
  while (bytes.size() < limit) {
    const ssize_t count = ::read(fd, piece.data(), std::min(piece.size(), limit - bytes.size()));
    if (count < 0 && errno == EINTR) continue;
    if (check(count, "read") == 0) break;
    bytes.append(piece.data(), count);
  }
  return bytes;
}

void write_all(int fd, std::string_view bytes, std::string_view subject) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    bytes.remove_prefix(check(count, "write", subject));
  }
}

std::string read_file(const fs::path& path) {
  return read_bounded(open_path(path, O_RDONLY), std::numeric_limits<std::size_t>::max() - 1, path);
}

std::string read_bounded(const Fd& file, std::size_t limit, const fs::path& name) {
  if (S_ISDIR(stat_of(file).st_mode)) fail_with_errno(EISDIR, "read", name.native());
  std::string bytes = read_all(file.get(), limit + 1);
  if (bytes.size() <= limit) return bytes;
  fail(ErrorCode::invalid, "{} is over the limit of {}", name.native(), format_size(limit));
}

std::optional<std::string> try_read_file(const fs::path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  try {
    return read_all(file.get());
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  write_all(open_path(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes, path.native());
}

bool try_write_file(const fs::path& path, std::string_view bytes) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
}

std::uint64_t free_space(const fs::path& path) {
  struct statvfs status{};
  check(::statvfs(path.c_str(), &status), "measure the disk of", path.native());
  return status.f_bavail * status.f_frsize;
}

void flush_file_system(const fs::path& path) {
  check(::syncfs(open_path(path, O_RDONLY).get()), "flush the disk of", path.native());
}

AtomicFile::AtomicFile(const fs::path& destination, std::span<const fs::path> draft_folders)
    : destination_(link_target(fs::absolute(destination))),
      draft_(place_draft(destination_.parent_path(), draft_folders)) {
  struct stat existing{};
  const bool replaces = ::stat(destination_.c_str(), &existing) == 0;
  if (replaces && !S_ISREG(existing.st_mode)) {
    fail(ErrorCode::invalid, "cannot write {}: it is {}", destination.native(),
         S_ISDIR(existing.st_mode) ? "a folder" : "not a regular file");
  }
  file_ = Fd(check(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), "write",
                   destination.native()));
  if (replaces) ::fchmod(file_.get(), existing.st_mode & ALLPERMS);
}

AtomicFile::~AtomicFile() {
  if (file_) ::unlink(draft_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  write_all(file_.get(), bytes, destination_.native());
}

void AtomicFile::commit() {
  const std::string& name = destination_.native();
  check(::fsync(file_.get()), "write", name);
  check(::rename(draft_.c_str(), destination_.c_str()), "write", name);
  file_.close();
  check(::fsync(open_path(destination_.parent_path(), O_RDONLY).get()), "write", name);
}

void remove_drafts(const fs::path& folder) {
  for (const std::string& name : list_folder(open_path(folder, O_RDONLY))) {
    if (name.starts_with(draft_prefix) && name.size() == draft_prefix.size() + draft_token_size) {
      ::unlink((folder / name).c_str());
    }
  }
}

void replace_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace sandkeep
