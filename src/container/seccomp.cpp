#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "sandkeep/container/oci_spec.hpp"

namespace sandkeep::container {
namespace {

#ifdef __aarch64__
constexpr const char* architecture = "arm64";
#else
constexpr const char* architecture = "amd64";
#endif

/// Whether a rule allows something to a process here that has no special capability.
bool allows_here(const Json& rule) {
  const Json conditions = rule.value("includes", Json::object());
  if (rule.at("action") != "SCMP_ACT_ALLOW" || conditions.contains("caps")) return false;
  const Json architectures = conditions.value("arches", Json::array({architecture}));
  return std::ranges::count(architectures, Json(architecture)) > 0;
}

Json allow_if(const char* call, const char* comparison, int value, int second_value = 0) {
  const Json first_argument = {
      {"index", 0}, {"op", comparison}, {"value", value}, {"valueTwo", second_value}};
  return {{"names", {call}}, {"action", "SCMP_ACT_ALLOW"}, {"args", Json::array({first_argument})}};
}

}  // namespace

Json seccomp_rules(const Json& profile) {
  // clone3 keeps its flags where a filter cannot read them; libc then falls back on clone.
  const std::set<std::string> closed{
      "add_key", "clone",      "clone3",      "fsconfig",   "fsmount",   "fsopen",
      "fspick",  "keyctl",     "mount",       "move_mount", "open_tree", "mount_setattr",
      "reboot",  "pivot_root", "request_key", "setns",      "socket",    "socketcall",
      "syslog",  "umount",     "umount2",     "unshare"};
  Json rules = Json::array();
  for (const Json& rule : profile.at("syscalls")) {
    std::vector<std::string> names = rule.at("names");
    std::erase_if(names, [&](const std::string& name) { return closed.contains(name); });
    if (names.empty() || !allows_here(rule)) continue;
    rules.push_back({{"names", names}, {"action", "SCMP_ACT_ALLOW"}});
    if (rule.value("args", Json()).is_array()) rules.back()["args"] = rule["args"];
  }

  constexpr int new_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                 CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  rules.push_back(allow_if("clone", "SCMP_CMP_MASKED_EQ", new_namespaces));
  // Others, such as AF_VSOCK, reach past the network namespace.
  for (const int family : {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK}) {
    rules.push_back(allow_if("socket", "SCMP_CMP_EQ", family));
  }
  return {{"defaultAction", "SCMP_ACT_ERRNO"}, {"defaultErrnoRet", ENOSYS}, {"syscalls", rules}};
}

}  // namespace sandkeep::container
