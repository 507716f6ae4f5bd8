#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "sandkeep/base/fd.hpp"

namespace sandkeep {

/// A pidfd, which becomes readable when the process has exited. Empty if there is no such process.
inline Fd exit_notice_of(pid_t process) {
  return Fd(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
}

}  // namespace sandkeep
