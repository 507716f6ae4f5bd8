#include "sandkeep/container/orphans.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {

Orphans::Orphans() {
  for (const std::string& name : list_folder(open_path("/proc", O_RDONLY))) {
    const fs::path process = fs::path("/proc") / name;
    const std::uint64_t pid = leading_number(name);
    if (pid == 0 || try_read_file(process / "comm") != "runc\n") continue;
    Fd handle = exit_notice_of(static_cast<pid_t>(pid));
    const std::string command = try_read_file(process / "cmdline").value_or("");
    // Each of our commands ends with its container's ID.
    const std::vector<std::string_view> arguments = split(command, '\0');
    if (handle && !arguments.empty()) processes_.emplace(arguments.back(), std::move(handle));
  }
}

Task<> Orphans::outwait(std::string id) const {
  for (auto [next, end] = processes_.equal_range(id); next != end; ++next) {
    // The loop takes one waiter for each descriptor.
    const Fd own(check(::fcntl(next->second.get(), F_DUPFD_CLOEXEC, 0), "wait for runc"));
    if (!co_await readable(own.get(), deadline_in(std::chrono::hours(1)))) {
      fail(ErrorCode::unavailable, "a runc command of an earlier daemon is still at work on {}",
           id);
    }
  }
}

}  // namespace sandkeep::container
