#include "sandkeep/container/trees.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <array>
#include <map>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

constexpr int max_copy_depth = 256;

void copy_bytes(const Fd& source, const Fd& target, off_t size) {
  check(::ftruncate(target.get(), size), "copy a file");
  for (off_t next = 0; (next = ::lseek(source.get(), next, SEEK_DATA)) >= 0 && next < size;) {
    off_t written = next;
    const off_t hole = check(::lseek(source.get(), next, SEEK_HOLE), "copy a file");
    if (check(::copy_file_range(source.get(), &next, target.get(), &written, hole - next, 0),
              "copy a file") == 0) {
      break;
    }
  }
}

void copy_attributes(const Fd& source, const Fd& target) {
  std::array<char, XATTR_LIST_MAX> names;
  std::array<char, XATTR_SIZE_MAX> value;
  const ssize_t listed =
      std::max<ssize_t>(::flistxattr(source.get(), names.data(), names.size()), 0);
  for (const std::string_view listed_name :
       split({names.data(), static_cast<std::size_t>(listed)}, '\0')) {
    const std::string name(listed_name);
    // These tie an overlay to one particular upper folder.
    if (name.ends_with(".overlay.origin") || name.ends_with(".overlay.uuid")) continue;
    const ssize_t size = ::fgetxattr(source.get(), name.c_str(), value.data(), value.size());
    if (size < 0) continue;
    check(::fsetxattr(target.get(), name.c_str(), value.data(), size, 0), "copy", name);
  }
}

/// Each entry is opened once, without following a link, and all else goes through that descriptor.
/// So swapping a folder for a link midway leads nowhere.
class TreeCopy {
 public:
  explicit TreeCopy(const fs::path& target) : root_(open_path(target, O_RDONLY)) {}

  void copy_all(const fs::path& source) { copy_folder(open_path(source, O_RDONLY), root_, ".", 0); }

 private:
  void copy_folder(const Fd& source, const Fd& target, const fs::path& where, int depth) {
    if (depth > max_copy_depth) {
      fail(ErrorCode::invalid, "folders nest deeper than the limit of {}", max_copy_depth);
    }
    for (const std::string& name : list_folder(source)) {
      const Fd entry(::openat(source.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      if (!entry && errno == ENOENT) continue;
      copy_entry(entry, target, where / name, depth);
    }
  }

  void copy_entry(const Fd& entry, const Fd& parent, const fs::path& where, int depth) {
    const struct stat status = stat_of(entry);
    const fs::path target = path_of(parent) / where.filename();
    const auto checked = [&](int result) { check(result, "copy", where.native()); };
    if (S_ISREG(status.st_mode) && status.st_nlink > 1) {
      if (const auto [first, is_new] = linked_.try_emplace(status.st_ino, where); !is_new) {
        checked(::linkat(root_.get(), first->second.c_str(), AT_FDCWD, target.c_str(), 0));
        return;
      }
    }

    if (S_ISDIR(status.st_mode)) {
      checked(::mkdir(target.c_str(), 0700));
      const Fd source = open_path(path_of(entry), O_RDONLY);
      const Fd copy = open_path(target, O_RDONLY);
      copy_folder(source, copy, where, depth + 1);
      copy_attributes(source, copy);
    } else if (S_ISREG(status.st_mode)) {
      const Fd source = open_path(path_of(entry), O_RDONLY | O_NONBLOCK);
      const Fd copy = open_path(target, O_WRONLY | O_CREAT | O_EXCL, 0600);
      copy_bytes(source, copy, status.st_size);
      copy_attributes(source, copy);
    } else if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX + 1> destination{};
      check(::readlinkat(entry.get(), "", destination.data(), PATH_MAX), "copy", where.native());
      checked(::symlink(destination.data(), target.c_str()));
    } else {
      // A pipe, a socket, or the device 0:0 by which an overlay marks a deleted file.
      checked(::mknod(target.c_str(), status.st_mode, 0));
    }

    checked(::lchown(target.c_str(), status.st_uid, status.st_gid));
    if (!S_ISLNK(status.st_mode)) checked(::chmod(target.c_str(), status.st_mode & ALLPERMS));
    const std::array times{status.st_atim, status.st_mtim};
    checked(::utimensat(AT_FDCWD, target.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
  }

  Fd root_;
  std::map<ino_t, fs::path> linked_;
};

}  // namespace

void copy_tree(const fs::path& source, const fs::path& target) {
  TreeCopy(target).copy_all(source);
}

// coreutils walks a tree of any depth safely, where std::filesystem runs out of descriptors.

std::uint64_t disk_usage(const std::vector<fs::path>& folders) {
  pass_capabilities_to_children();
  Command du{
      {"du", "--summarize", "--total", "--null", "--one-file-system", "--block-size=1", "--"}};
  du.arguments.insert(du.arguments.end(), folders.begin(), folders.end());
  // Files that vanish during the walk make du fail, but its total still stands.
  const std::string report = run(du, std::chrono::hours(1)).output;
  const std::vector<std::string_view> lines = split(report, '\0');
  return lines.empty() ? 0 : leading_number(lines.back());
}

void remove_tree(const fs::path& folder) {
  if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) return;
  pass_capabilities_to_children();
  run_checked({{"rm", "-rf", "--one-file-system", "--", folder}}, std::chrono::hours(1));
}

}  // namespace sandkeep::container
