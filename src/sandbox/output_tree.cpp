#include "sandkeep/sandbox/output_tree.hpp"

#include <fcntl.h>

#include <array>
#include <deque>

#include <climits>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::size_t max_tree_entries = 100'000;
constexpr std::size_t max_bytes_of_names = 32 * mib;

/// Nothing for a special file, or one that has just gone.
std::optional<TreeEntry> tree_entry_at(const Fd& folder, const std::string& name) {
  struct stat facts{};
  if (::fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  if (S_ISDIR(facts.st_mode)) return TreeEntry{.folder = true};
  if (S_ISREG(facts.st_mode)) {
    return TreeEntry{
        .executable = (facts.st_mode & S_IXUSR) != 0,
        .size = static_cast<std::uint64_t>(facts.st_size),
        .modified_ns = static_cast<std::uint64_t>(facts.st_mtim.tv_sec) * 1'000'000'000 +
                       facts.st_mtim.tv_nsec};
  }
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  if (length <= 0) return std::nullopt;
  return TreeEntry{.link = percent_encode(std::string_view(target.data(), length), "/")};
}

}  // namespace

Tree survey_tree(const fs::path& root) {
  const Fd top = open_path(root, O_PATH);
  Tree tree;
  std::size_t seen = 0;
  std::size_t bytes_of_names = 0;
  for (std::deque<fs::path> waiting{""}; !waiting.empty(); waiting.pop_front()) {
    const Fd folder = open_beneath(top, "." / waiting.front(), O_RDONLY | O_DIRECTORY);
    for (const std::string& name : list_folder(folder, max_tree_entries + 1)) {
      if (++seen > max_tree_entries || bytes_of_names > max_bytes_of_names) {
        fail(ErrorCode::invalid, "they have over {} files or {} of names; make an archive of them",
             max_tree_entries, format_size(max_bytes_of_names));
      }
      const std::optional<TreeEntry> entry = tree_entry_at(folder, name);
      if (!entry) continue;
      const fs::path path = waiting.front() / name;
      if (entry->folder) waiting.push_back(path);
      const std::string escaped = percent_encode(path.native(), "/");
      bytes_of_names += escaped.size() + entry->link.size();
      tree[escaped] = *entry;
    }
  }
  return tree;
}

}  // namespace sandkeep::sandbox
