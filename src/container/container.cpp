#include "sandkeep/container/container.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {
namespace {

constexpr const char* identity_file = "identity";

/// What no other process has had, or will have, on this host.
std::string identity_of(pid_t pid) {
  constexpr std::size_t start_time_field = 19;  // Counted from the end of the command's name.
  const std::string stat = try_read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() <= start_time_field) return "gone";
  return fmt::format("{} {} {}", pid, fields[start_time_field],
                     read_file("/proc/sys/kernel/random/boot_id"));
}

bool exits_within(const Fd& process, int milliseconds) {
  pollfd exited{.fd = process.get(), .events = POLLIN};
  return !process || TEMP_FAILURE_RETRY(::poll(&exited, 1, milliseconds)) > 0;
}

}  // namespace

Container::Container(pid_t pid) : pid_(pid), process_(exit_notice_of(pid)) {}

Container Container::record(const fs::path& folder, pid_t pid) {
  Container container(pid);
  write_file(folder / identity_file, identity_of(pid));
  return container;
}

std::optional<Container> Container::find(const fs::path& folder) {
  const std::string identity = try_read_file(folder / identity_file).value_or("");
  Container container(static_cast<pid_t>(leading_number(identity)));
  if (!container.running() || identity_of(container.pid_) != identity) return std::nullopt;
  return container;
}

bool Container::running() const {
  return !exits_within(process_, 0);
}

Fd Container::user_namespace() const {
  return open_path(fmt::format("/proc/{}/ns/user", pid_), O_RDONLY);
}

void Container::enter_network() const {
  check(::setns(process_.get(), CLONE_NEWNET), "enter the sandbox's network");
}

void Container::enter_mounts() const {
  const char* operation = "enter the sandbox's mounts";
  // First: if the process is still there to be joined afterwards, this root was its own.
  const Fd root = open_path(fmt::format("/proc/{}/root", pid_), O_PATH);
  check(::unshare(CLONE_FS), operation);
  check(::setns(process_.get(), CLONE_NEWNS), operation);
  check(::fchdir(root.get()), operation);
  check(::chroot("."), operation);
}

void Container::kill() const {
  constexpr int five_minutes = 300'000;
  ::syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  if (!exits_within(process_, five_minutes)) {
    fail(ErrorCode::failed, "the sandbox's processes do not end; a mounted run may be unreachable");
  }
}

}  // namespace sandkeep::container
