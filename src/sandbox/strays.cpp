#include "sandkeep/sandbox/strays.hpp"

#include "sandkeep/container/trees.hpp"
#include "sandkeep/sandbox/folders.hpp"

namespace sandkeep::sandbox {
namespace {

/// A folder can also lack a record because the records were lost. Then it is all that the user has.
bool was_never_used(const Folders& folders) {
  const auto holds_nothing = [](const fs::path& folder) {
    std::error_code error;
    return fs::is_empty(folder, error) || error == std::errc::no_such_file_or_directory;
  };
  return holds_nothing(folders.snapshots) && holds_nothing(folders.history) &&
         holds_nothing(folders.outputs) && holds_nothing(folders.upper / "workspace");
}

}  // namespace

Task<> remove_stray_folders(const Host& host, std::vector<std::string> homes) {
  const fs::path state_dir = host.config.current()->state_dir;
  for (const std::string& id : homes) {
    const Folders folders(state_dir, id);
    const std::optional<SandboxRecord> record = host.records.find(id);
    if (record ? record->phase != Phase::purged : !was_never_used(folders)) {
      co_await sleep_for(Duration(0));  // There may be thousands, and callers are waiting.
      continue;
    }
    host.records.forget_steps(id);
    co_await off_loop([&] {
      if (!record) container::remove_tree(folders.outputs);
      container::remove_tree(folders.home);
    });
  }
  for (const fs::path& doomed : fs::directory_iterator(state_dir / "trash")) {
    co_await off_loop([&] { container::remove_tree(doomed); });
  }
}

}  // namespace sandkeep::sandbox
