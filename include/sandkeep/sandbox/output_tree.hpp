#pragma once

#include <map>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::sandbox {

/// A folder, a regular file or a link.
struct TreeEntry {
  bool folder = false;
  /// A link's target, escaped. Empty for the others.
  std::string link;
  bool executable = false;
  std::uint64_t size = 0;
  std::uint64_t modified_ns = 0;

  [[nodiscard]] bool is_file() const { return !folder && link.empty(); }
  bool operator==(const TreeEntry&) const = default;
};
SANDKEEP_JSON(TreeEntry, folder, link, executable, size, modified_ns)

/// By escaped path, since names need not be UTF-8. So a folder comes before what is in it.
using Tree = std::map<std::string, TreeEntry>;

/// All that is below `root`, but for special files. Throws past 100,000 entries. Follows no link,
/// and blocks.
Tree survey_tree(const fs::path& root);

}  // namespace sandkeep::sandbox
