#include "sandkeep/base/installation.hpp"

#include <pwd.h>

namespace sandkeep {

const fs::path& own_program() {
  static const fs::path program = [] {
    // After an upgrade, the path leads to the new program.
    constexpr std::string_view replaced = " (deleted)";
    std::string path = fs::read_symlink("/proc/self/exe");
    if (path.ends_with(replaced)) path.resize(path.size() - replaced.size());
    return path;
  }();
  return program;
}

const fs::path& support_folder() {
  static const fs::path folder = [] {
    const fs::path home = own_program().parent_path();
    const fs::path built = home / "lib/sandkeep";
    return fs::exists(built) ? built : home.parent_path() / "lib/sandkeep";
  }();
  return folder;
}

const std::string& local_account() {
  static const std::string account = [] {
    const passwd* user = ::getpwuid(::geteuid());
    return user != nullptr ? user->pw_name : std::to_string(::geteuid());
  }();
  return account;
}

}  // namespace sandkeep
