#include "sandkeep/config/system_daemon.hpp"

#include <grp.h>
#include <unistd.h>

#include <toml++/toml.h>

namespace sandkeep::config {

std::optional<gid_t> find_group(const std::string& name) {
  const group* found = ::getgrnam(name.c_str());
  return found == nullptr ? std::nullopt : std::optional(found->gr_gid);
}

bool invites_this_user(const fs::path& path) {
  const std::string text = try_read_file(path).value_or("");
  if (!text.contains("socket_group")) return false;
  try {
    const std::optional<gid_t> group = find_group(toml::parse(text)["socket_group"].value_or(""));
    return group && (*group == ::getegid() || ::group_member(*group) != 0);
  } catch (const toml::parse_error&) {
    // Its error is then shown, where a daemon of the user's own would hide their sandboxes.
    return true;
  }
}

}  // namespace sandkeep::config
