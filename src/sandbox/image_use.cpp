#include "sandkeep/sandbox/image_use.hpp"

#include <set>

#include "sandkeep/base/error.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

std::map<std::string, std::vector<ImageUser>> image_users(const container::Images& images,
                                                          const fs::path& state_dir) {
  std::set<fs::path> state_dirs{fs::weakly_canonical(state_dir)};
  for (const fs::path& other : images.users()) state_dirs.insert(fs::weakly_canonical(other));

  std::map<std::string, std::vector<ImageUser>> users;
  for (const fs::path& folder : state_dirs) {
    const fs::path file = folder / "records/records.db";
    if (!fs::exists(file)) continue;
    // Not through Records, which would migrate them under a daemon of an earlier release.
    Database database(file);
    if (database.integer("PRAGMA user_version") > format_version) {
      fail(ErrorCode::invalid, "{} is from a later release of sandkeep", file.native());
    }
    database.execute(
        "SELECT json_extract(details, '$.image'), id, account FROM sandboxes WHERE phase != ?",
        {static_cast<std::int64_t>(Phase::purged)}, [&](const Row& row) {
          users[std::string(row.text(0))].push_back(
              {std::string(row.text(1)), std::string(row.text(2)), folder});
        });
  }
  return users;
}

}  // namespace sandkeep::sandbox
