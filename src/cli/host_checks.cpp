#include "sandkeep/cli/host_checks.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#include <map>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/fuse.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/container/runtime.hpp"
#include "sandkeep/sandbox/rclone.hpp"
#include "sandkeep/skills/library.hpp"

namespace sandkeep::cli {
namespace {

using container::IdKind;

std::string setting(const char* path) {
  return std::string(trim(try_read_file(path).value_or("")));
}

Finding check_kernel() {
  utsname system{};
  ::uname(&system);
  const std::string_view release = system.release;
  const std::pair version(leading_number(release),
                          leading_number(release.substr(release.find('.') + 1)));
  if (version >= std::pair<std::uint64_t, std::uint64_t>(5, 19))
    return {"kernel", Verdict::ok, system.release};
  return {"kernel", Verdict::problem, fmt::format("{} is older than Linux 5.19", release),
          "upgrade to Debian 12, Ubuntu 24.04 or later"};
}

Finding check_runtime(const char* subject, container::RuntimeKind kind) {
  if (const auto obstacle = container::Driver::of(kind).obstacle()) {
    return {subject, Verdict::problem, obstacle->cause, obstacle->remedy};
  }
  const std::string name = Json(kind);
  const Command version{{find_program(name).value_or(name), "--version"}};
  return {subject, Verdict::ok,
          abbreviate(split(run(version, Duration(10'000)).output + "?", '\n').front())};
}

/// Past every range that has been given out.
std::uint64_t free_subordinate_id() {
  std::uint64_t next = 100'000;
  const std::string table = setting("/etc/subuid") + "\n" + setting("/etc/subgid");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() == 3)
      next = std::max(next, leading_number(fields[1]) + leading_number(fields[2]));
  }
  return next;
}

Finding check_subordinate_ids() {
  if (!find_program("newuidmap")) {
    return {"subuid", Verdict::problem, "newuidmap is missing", "sudo apt-get install uidmap"};
  }
  if (container::subordinate_start(IdKind::user) && container::subordinate_start(IdKind::group)) {
    return {"subuid", Verdict::ok, local_account() + " has a subordinate range"};
  }
  const std::uint64_t first = free_subordinate_id();
  return {"subuid", Verdict::problem,
          local_account() + " has no range of 65536 IDs in /etc/subuid and /etc/subgid",
          fmt::format("sudo usermod --add-subuids {0}-{1} --add-subgids {0}-{1} {2}", first,
                      first + 65535, shell_quote(local_account()))};
}

/// AppArmor lets the namespace be made and denies its use, so this tries both.
bool can_use_user_namespace() {
  const pid_t child = check(::fork(), "start a process");
  if (child == 0) {
    const bool works = ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
                       ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
    ::_exit(works ? 0 : 1);
  }
  return wait_for_exit(child) == 0;
}

Finding check_user_namespaces() {
  const char* subject = "user namespaces";
  if (can_use_user_namespace()) return {subject, Verdict::ok, "allowed"};
  if (setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1") {
    const std::string profile =
        fmt::format(R"(abi <abi/4.0>, profile sandkeep "{}" flags=(unconfined) {{ userns, }})",
                    own_program().native());
    return {subject, Verdict::problem, "AppArmor blocks them for this program",
            fmt::format("echo {} | sudo tee /etc/apparmor.d/sandkeep && sudo apparmor_parser -r "
                        "/etc/apparmor.d/sandkeep",
                        shell_quote(profile))};
  }
  if (setting("/proc/sys/kernel/unprivileged_userns_clone") == "0") {
    return {subject, Verdict::problem, "they are turned off for ordinary users",
            "sudo sysctl -w kernel.unprivileged_userns_clone=1"};
  }
  if (setting("/proc/sys/user/max_user_namespaces") == "0") {
    return {subject, Verdict::problem, "they are turned off",
            "sudo sysctl -w user.max_user_namespaces=15000"};
  }
  return {subject, Verdict::problem, "they are refused, as they are inside most containers",
          "run sandkeep on the host, or in a privileged container"};
}

Finding check_state_folder(const config::Config& config) {
  // An overlay's writable layer works on none of these.
  const std::map<std::int64_t, const char*> unfit{
      {0x6969, "NFS"},        {0xFF534D42, "CIFS"}, {0xFE534D42, "SMB"},
      {0x0BD00BD0, "Lustre"}, {0x47504653, "GPFS"}, {0x00C36400, "Ceph"},
      {0x65735546, "FUSE"},   {0x01021997, "9P"},   {0x794C7630, "overlayfs"}};
  constexpr std::int64_t tmpfs = 0x01021994;
  const char* subject = "state folder";
  const char* move = "set state_dir in the configuration to a folder on a local disk";
  const std::string& name = config.state_dir.native();
  fs::path existing = config.state_dir;
  struct statfs status{};
  while (::statfs(existing.c_str(), &status) != 0) existing = existing.parent_path();

  if (const auto kind = unfit.find(status.f_type); kind != unfit.end()) {
    return {subject, Verdict::problem,
            fmt::format("{} is on {}, which cannot hold sandboxes", name, kind->second), move};
  }
  if (::access(existing.c_str(), W_OK) != 0)
    return {subject, Verdict::problem, name + " is not writable", move};
  if (status.f_type == tmpfs)
    return {subject, Verdict::warning, name + " is in memory, so a reboot loses it", move};
  const std::uint64_t free = free_space(existing);
  if (free < 2 * config.disk_reserve) {
    return {subject, Verdict::warning, fmt::format("{} has only {} free", name, format_size(free)),
            "free some space, or `sandkeep end` sandboxes"};
  }
  return {subject, Verdict::ok, fmt::format("{}, {} free", name, format_size(free))};
}

bool logind_kills_at_logout() {
  std::vector<fs::path> files{"/etc/systemd/logind.conf"};
  for (const char* folder : {"/usr/lib/systemd/logind.conf.d", "/etc/systemd/logind.conf.d"}) {
    const Fd drop_ins(::open(folder, O_RDONLY | O_CLOEXEC));
    if (!drop_ins) continue;
    for (const std::string& name : list_folder(drop_ins)) files.push_back(fs::path(folder) / name);
  }
  bool kills = false;
  for (const fs::path& file : files) {
    const std::string text = setting(file.c_str());
    for (const std::string_view line : split(text, '\n')) {
      if (!trim(line).starts_with("KillUserProcesses")) continue;
      const std::string_view value = trim(line.substr(line.find('=') + 1));
      kills = value == "yes" || value == "true" || value == "1" || value == "on";
    }
  }
  return kills;
}

Finding check_logout() {
  const bool lingers = fs::exists(fs::path("/var/lib/systemd/linger") / local_account());
  const bool under_user_manager = setting("/proc/self/cgroup").contains("/user@");
  const std::string linger = "sudo loginctl enable-linger " + shell_quote(local_account());
  if (under_user_manager && !lingers) {
    return {"logout", Verdict::warning,
            "systemd ends the daemon and its sandboxes at your last logout", linger};
  }
  if (!under_user_manager && logind_kills_at_logout()) {
    return {"logout", Verdict::warning,
            "KillUserProcesses ends the daemon and its sandboxes with the session that started it",
            linger + " && " + user_service_remedy()};
  }
  return {"logout", Verdict::ok, "the daemon outlives your session"};
}

Finding check_image(const config::Config& config) {
  if (const auto build = container::Images(config.images_dir).find(container::default_image)) {
    return {"image", Verdict::ok, config.images_dir / *build};
  }
  return {"image", Verdict::problem, "none in " + config.images_dir.native(),
          "sandkeep image build"};
}

/// Sandboxes work without buckets, so what they lack is only a warning.
std::vector<Finding> check_buckets(const config::Config& config) {
  if (config.buckets.empty()) return {};
  if (!find_program("rclone")) {
    return {{"buckets", Verdict::warning, "rclone is missing", "sudo apt-get install rclone"}};
  }
  std::vector<Finding> findings;
  if (const std::string problem = container::fuse_problem(); !problem.empty()) {
    findings.push_back({"buckets", Verdict::warning, "none can be mounted: " + problem,
                        "sudo modprobe fuse && sudo chmod 666 /dev/fuse"});
  }
  for (const auto& [bucket, audience] : config.buckets) {
    try {
      const std::size_t count = sandbox::list_bucket(bucket, config.upstream).size();
      findings.push_back({"buckets", Verdict::ok,
                          fmt::format("{} has {}", bucket.address(), count_of(count, "folder"))});
    } catch (const Error& error) {
      findings.push_back({"buckets", Verdict::warning, error.what(),
                          "check its [[runs]] entry in the configuration"});
    }
  }
  return findings;
}

}  // namespace

std::string user_service_remedy() {
  // systemd finds the installed units under these prefixes alone.
  if (own_program() == "/usr/bin/sandkeep" || own_program() == "/usr/local/bin/sandkeep")
    return "sandkeep stop; systemctl --user enable --now sandkeep";
  return fmt::format("sandkeep stop; systemd-run --user --unit=sandkeep-daemon {} daemon",
                     shell_quote(own_program().native()));
}

std::vector<Finding> check_host(const config::Config& config) {
  std::vector findings{check_kernel(), check_runtime("runtime", config.runtime),
                       check_user_namespaces(), check_state_folder(config), check_image(config)};
  if (config.runtime != container::RuntimeKind::runc) {
    findings.push_back(check_runtime("image builder", container::RuntimeKind::runc));
  }
  if (container::is_rootless())
    findings.insert(findings.end(), {check_subordinate_ids(), check_logout()});
  for (const std::string& problem : skills::read_library(config.skills_dir).problems) {
    findings.push_back({"skills", Verdict::warning, problem});
  }
  std::ranges::move(check_buckets(config), std::back_inserter(findings));
  return findings;
}

}  // namespace sandkeep::cli
