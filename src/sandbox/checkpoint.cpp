#include "sandkeep/sandbox/checkpoint.hpp"

#include <fcntl.h>

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/runc.hpp"
#include "sandkeep/container/trees.hpp"

namespace sandkeep::sandbox {

/// An empty file, which fits on a full disk.
fs::path Checkpoint::mark(std::string_view action) const {
  static const std::string boot(trim(read_file("/proc/sys/kernel/random/boot_id")));
  return folders_.checkpoint / fmt::format("{}-{}", action, boot);
}

void Checkpoint::mark_dump() const {
  write_file(mark("dump"), "");
}

void Checkpoint::mark_restore() const {
  // With no folder the restore fails, and says why.
  if (fs::exists(folders_.checkpoint)) write_file(mark("restore"), "");
  fs::remove(mark("dump"));
}

bool Checkpoint::marked() const {
  return fs::exists(mark("dump")) || fs::exists(mark("restore"));
}

void Checkpoint::unmark() const {
  fs::remove(mark("dump"));
  fs::remove(mark("restore"));
}

void Checkpoint::finish() const {
  const std::optional<std::string> pid = try_read_file(folders_.runtime_notes / "pid");
  if (pid && fs::exists(mark("restore"))) {
    take_up_restored(static_cast<pid_t>(leading_number(*pid)));
    unmark();
  } else if (fs::exists(folders_.checkpoint / "inventory.img")) {  // CRIU writes it last.
    for (const fs::path& image : fs::directory_iterator(folders_.checkpoint)) {
      container::give_to_sandbox(open_path(image, O_RDONLY | O_NOFOLLOW));
    }
    container::give_to_sandbox(open_path(folders_.checkpoint, O_RDONLY));
    flush_file_system(folders_.home);
  } else {
    unmark();
  }
}

void Checkpoint::take_up_restored(pid_t process) const {
  // The number may have passed to another process, which would not have this sandbox's mounts.
  const std::string mounts = try_read_file(fmt::format("/proc/{}/mountinfo", process)).value_or("");
  if (!mounts.contains(folders_.home.filename().native())) return;
  container::raise_loopback(container::Container::record(folders_.runtime_notes, process));
}

void Checkpoint::remove() const {
  if (!fs::exists(folders_.checkpoint)) return;
  unmark();
  container::remove_tree(folders_.checkpoint);
}

}  // namespace sandkeep::sandbox
