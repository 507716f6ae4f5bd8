#include "sandkeep/config/places.hpp"

#include <pwd.h>

#include "sandkeep/base/process.hpp"
#include "sandkeep/config/system_daemon.hpp"

namespace sandkeep::config {
namespace {

fs::path place(const char* for_root, const char* xdg_variable, const char* under_home) {
  if (::geteuid() == 0) return for_root;
  if (const fs::path chosen = environment_variable(xdg_variable); chosen.is_absolute())
    return chosen;
  fs::path home = environment_variable("HOME");
  if (const passwd* user = home.empty() ? ::getpwuid(::geteuid()) : nullptr) home = user->pw_dir;
  return home / under_home;
}

}  // namespace

fs::path default_config_path() {
  fs::path own = place("/etc", "XDG_CONFIG_HOME", ".config") / "sandkeep/config.toml";
  if (::geteuid() == 0 || !invites_this_user(system_config_path)) return own;
  std::error_code absent;
  const bool has_sandboxes = !fs::is_empty(default_state_dir() / "sandboxes", absent) && !absent;
  return has_sandboxes || fs::exists(own, absent) ? own : system_config_path;
}

fs::path default_state_dir() {
  return place("/var/lib", "XDG_STATE_HOME", ".local/state") / "sandkeep/state";
}

fs::path default_images_dir() {
  return place("/var/lib", "XDG_DATA_HOME", ".local/share") / "sandkeep/images";
}

}  // namespace sandkeep::config
