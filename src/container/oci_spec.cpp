#include "sandkeep/container/oci_spec.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::container {
namespace {

Json mount_entry(const fs::path& target, std::string_view type, const fs::path& source,
                 std::string_view options) {
  return {{"destination", target.native()},
          {"type", type},
          {"source", source.native()},
          {"options", split(options, ',')}};
}

Json mount_entries(const OciSettings& settings) {
  Json mounts = {
      mount_entry("/proc", "proc", "proc", "nosuid,noexec,nodev"),
      mount_entry("/dev", "tmpfs", "tmpfs", "nosuid,mode=755,size=1m"),
      mount_entry("/dev/pts", "devpts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,max=64"),
      mount_entry("/dev/shm", "tmpfs", "shm", "nosuid,nodev,mode=1777"),
      mount_entry("/sys", "sysfs", "sysfs", "nosuid,noexec,nodev,ro"),
      mount_entry(settings.scratch, "tmpfs", "tmpfs", "nosuid,nodev,mode=755,size=64m")};
  // Libraries size their thread pools and caches by what they read here.
  if (!settings.cgroup.empty()) {
    mounts.push_back(mount_entry("/sys/fs/cgroup", "cgroup", "cgroup", "nosuid,noexec,nodev,ro"));
  }
  // Each source is already read-only if it should be, and a container cannot lift that.
  for (const Bind& bind : settings.binds) {
    mounts.push_back(mount_entry(bind.target, "bind", bind.source, "rbind"));
  }
  return mounts;
}

Json id_mappings(IdKind kind) {
  Json mappings;
  for (const IdRange& range : id_map(kind)) {
    mappings.push_back(
        {{"containerID", range.inside}, {"hostID", range.outside}, {"size", range.count}});
  }
  return mappings;
}

Json process_entry(const OciSettings& settings) {
  // What package managers need. They reach only what the sandbox's own user namespace owns.
  const Json capabilities = {"CAP_CHOWN",  "CAP_DAC_OVERRIDE", "CAP_FOWNER",
                             "CAP_FSETID", "CAP_KILL",         "CAP_NET_BIND_SERVICE",
                             "CAP_SETGID", "CAP_SETUID",       "CAP_SYS_CHROOT"};
  return {{"args", {settings.program.native()}},
          {"cwd", "/"},
          {"env", settings.environment},
          {"user", {{"uid", 0}, {"gid", 0}, {"umask", 022}}},
          {"noNewPrivileges", true},
          {"rlimits", Json::array({{{"type", "RLIMIT_CORE"}, {"soft", 0}, {"hard", 0}}})},
          {"capabilities",
           {{"bounding", capabilities}, {"effective", capabilities}, {"permitted", capabilities}}}};
}

}  // namespace

Json oci_spec(const OciSettings& settings) {
  static const Json seccomp = seccomp_rules(parse_json(read_file(seccomp_profile_path)));
  Json isolation = {
      {"uidMappings", id_mappings(IdKind::user)},
      {"gidMappings", id_mappings(IdKind::group)},
      {"seccomp", seccomp},
      {"maskedPaths",
       {"/proc/acpi", "/proc/cmdline", "/proc/interrupts", "/proc/kcore", "/proc/keys",
        "/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/sys/devices/virtual/dmi",
        "/sys/devices/virtual/powercap", "/sys/firmware"}},
      {"readonlyPaths",
       {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}}};
  for (const char* type : {"user", "mount", "pid", "network", "ipc", "uts", "cgroup"}) {
    isolation["namespaces"].push_back({{"type", type}});
  }
  if (!settings.cgroup.empty()) isolation["cgroupsPath"] = settings.cgroup;
  return {{"ociVersion", "1.0.2"},
          {"hostname", "sandbox"},
          {"root", {{"path", settings.root.native()}}},
          {"process", process_entry(settings)},
          {"mounts", mount_entries(settings)},
          {"annotations", {{"org.criu.config", settings.criu_config.native()}}},
          {"linux", isolation}};
}

}  // namespace sandkeep::container
