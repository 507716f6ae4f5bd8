#include "sandkeep/base/installation.hpp"

#include <pwd.h>

namespace sandkeep {

const fs::path& own_program() {
  static const fs::path program = fs::read_symlink("/proc/self/exe");
  return program;
}

const fs::path& support_folder() {
  static const fs::path folder = own_program().parent_path() / "lib/sandkeep";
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
