#include "sandkeep/container/identity.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {
namespace {

constexpr id_t ids_inside = 65536;
/// Just past what systemd and useradd hand out. Stored files carry these IDs, so it cannot change.
constexpr id_t root_daemon_start = 0x70000000;

/// Maps each of the user's IDs to itself, so that the process stays who it is.
void map_own_ids(pid_t process, IdKind kind) {
  Command command{{kind == IdKind::user ? "newuidmap" : "newgidmap", std::to_string(process)}};
  for (const IdRange& range : id_map(kind)) {
    for (const id_t number : {range.outside, range.outside, range.count}) {
      command.arguments.push_back(std::to_string(number));
    }
  }
  run_checked(command, std::chrono::seconds(30));
}

/// A new user namespace, to which `map_ids` has given IDs by way of a process in it.
Fd make_user_namespace(const std::function<void(pid_t)>& map_ids) {
  const pid_t parent = ::getpid();
  const auto child = static_cast<pid_t>(
      ::syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, nullptr, nullptr, nullptr, 0));
  if (child == 0) {
    ::close_range(0, ~0U, 0);
    // A daemon that is killed now cannot end this process.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() == parent) ::sleep(60);
    ::_exit(0);
  }
  check(child, "make a user namespace", "(`sandkeep doctor` says why)");
  const auto end_child = [](const pid_t* pid) {
    ::kill(*pid, SIGKILL);
    wait_for_exit(*pid);
  };
  const std::unique_ptr<const pid_t, decltype(end_child)> holder(&child, end_child);
  map_ids(child);
  return open_path(fmt::format("/proc/{}/ns/user", child), O_RDONLY);
}

std::string idmap_text(id_t owner) {
  return fmt::format("{} {} 1\n1 {} {}\n", owner < ids_inside ? 0 : owner, root_daemon_start,
                     root_daemon_start + 1, ids_inside - 1);
}

}  // namespace

bool is_rootless() {
  return ::geteuid() != 0;
}

std::optional<id_t> subordinate_start(IdKind kind) {
  const std::string table =
      try_read_file(kind == IdKind::user ? "/etc/subuid" : "/etc/subgid").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() != 3 || leading_number(fields[2]) < ids_inside - 1) continue;
    if (fields[0] == local_account() || fields[0] == std::to_string(::geteuid())) {
      return leading_number(fields[1]);
    }
  }
  return std::nullopt;
}

std::vector<IdRange> id_map(IdKind kind) {
  if (!is_rootless()) return {{0, root_daemon_start, ids_inside}};
  const std::optional<id_t> start = subordinate_start(kind);
  if (!start) {
    fail(ErrorCode::failed, "{} has no range of {} IDs in /etc/subuid and /etc/subgid",
         local_account(), ids_inside);
  }
  return {{0, kind == IdKind::user ? ::geteuid() : ::getegid(), 1}, {1, *start, ids_inside - 1}};
}

void give_to_sandbox(const Fd& file) {
  if (is_rootless()) return;
  check(::fchown(file.get(), root_daemon_start, root_daemon_start), "give a file to the sandbox");
}

id_t helper_id() {
  return root_daemon_start + ids_inside;
}

Fd idmap_namespace(uid_t owner, gid_t group) {
  return make_user_namespace([&](pid_t process) {
    write_file(fmt::format("/proc/{}/uid_map", process), idmap_text(owner));
    write_file(fmt::format("/proc/{}/gid_map", process), idmap_text(group));
  });
}

Fd groupless_namespace() {
  return make_user_namespace([](pid_t process) {
    write_file(fmt::format("/proc/{}/uid_map", process),
               fmt::format("{0} {0} {1}\n", root_daemon_start, ids_inside));
    // A map cannot be empty.
    write_file(fmt::format("/proc/{}/gid_map", process), fmt::format("{0} {0} 1\n", helper_id()));
  });
}

void enter_own_user_namespace(const Fd& container_namespace) {
  const Fd target =
      container_namespace
          ? Fd(check(::ioctl(container_namespace.get(), NS_GET_PARENT), "find the user namespace"))
          : make_user_namespace([](pid_t process) {
              map_own_ids(process, IdKind::user);
              map_own_ids(process, IdKind::group);
            });
  check(::setns(target.get(), CLONE_NEWUSER), "enter a user namespace",
        "(`sandkeep doctor` says why)");
}

void pass_capabilities_to_children() {
  if (!is_rootless()) return;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capget, &header, sets.data()), "read capabilities");
  for (__user_cap_data_struct& set : sets) set.inheritable = set.permitted;
  check(::syscall(SYS_capset, &header, sets.data()), "set capabilities");
  for (int capability = 0; ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0;) {
    ++capability;
  }
}

}  // namespace sandkeep::container
