#include "sandkeep/sandbox/programs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/sandbox/skills.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::array shipped_parts{"guest", "skills"};

std::mutex& staging_lock() {
  static std::mutex lock;
  return lock;
}

std::string installed_version() {
  std::set<std::string> files;
  for (const char* part : shipped_parts) {
    for (const fs::path& path : fs::recursive_directory_iterator(support_folder() / part)) {
      struct stat status{};
      check(::stat(path.c_str(), &status), "examine", path.native());
      files.insert(fmt::format("{} {} {}.{}", path.native(), status.st_size, status.st_ctim.tv_sec,
                               status.st_ctim.tv_nsec));
    }
  }
  return to_hex(sha256(dump_json(files)).substr(0, 8));
}

std::string digest_of(const skills::Library& library) {
  std::string files;
  for (const auto& [name, skill] : library.skills) {
    for (const auto& [path, bytes] : skill.files) {
      files += sha256(fmt::format("{}/{}", name, path)) + sha256(bytes);
    }
  }
  return to_hex(sha256(files).substr(0, 8));
}

/// On disk, and open to all to read and run, whatever the umask is or was.
void publish_to_all(const fs::path& target) {
  constexpr auto readable = static_cast<fs::perms>(0555);
  fs::permissions(target, readable, fs::perm_options::add);
  for (const fs::path& entry : fs::recursive_directory_iterator(target)) {
    fs::permissions(entry, readable, fs::perm_options::add);
    check(::fsync(open_path(entry, O_RDONLY).get()), "write", entry.native());
  }
}

}  // namespace

fs::path programs_folder(const fs::path& state_dir, const std::string& copy) {
  return state_dir / "programs" / copy;
}

std::string stage_programs(const config::Config& config) {
  const fs::path& state_dir = config.state_dir;
  std::string version = installed_version();
  std::optional<skills::Library> library;
  if (!config.skills_dir.empty()) {
    library = current_skills(config);
    version += "-" + digest_of(*library);
  }
  const std::scoped_lock alone(staging_lock());
  if (fs::exists(programs_folder(state_dir, version))) return version;
  const fs::path draft = programs_folder(state_dir, "draft");
  fs::remove_all(draft);
  fs::create_directories(draft);
  for (const char* part : shipped_parts) {
    fs::copy(support_folder() / part, draft / part, fs::copy_options::recursive);
  }
  if (library) skills::write_library(*library, draft / "skills");
  for (const char* part : shipped_parts) publish_to_all(draft / part);
  fs::rename(draft, programs_folder(state_dir, version));
  return version;
}

void remove_other_programs(const config::Config& config, const std::vector<std::string>& in_use) {
  const fs::path& state_dir = config.state_dir;
  const std::string present = stage_programs(config);
  const std::scoped_lock alone(staging_lock());
  const fs::path draft = programs_folder(state_dir, "draft");
  fs::remove_all(draft);
  for (const std::string& copy : list_folder(open_path(programs_folder(state_dir, ""), O_RDONLY))) {
    if (copy == present || std::ranges::count(in_use, copy) > 0) continue;
    // Whole or gone, should that release be installed again.
    fs::rename(programs_folder(state_dir, copy), draft);
    fs::remove_all(draft);
  }
}

}  // namespace sandkeep::sandbox
