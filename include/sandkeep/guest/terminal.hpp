#pragma once

#include <memory>
#include <optional>

#include "sandkeep/base/frames.hpp"
#include "sandkeep/guest/launch.hpp"

namespace sandkeep::guest {

/// An interactive shell on a pseudo-terminal, hung up with its last owner.
class Terminal {
 public:
  Terminal(const Launcher& launcher, Command shell, unsigned short rows, unsigned short columns);

  /// Waits a little for output. The body has `exit_code` once the shell is gone.
  Task<Frame> read();
  Task<> write(std::string keys);
  void resize(unsigned short rows, unsigned short columns);

  /// Nobody has read for a long time, so the person's connection is gone.
  [[nodiscard]] bool abandoned() const;

 private:
  Fd master_;
  Fd exit_report_;
  Deadline last_read_ = Deadline::clock::now();
};

}  // namespace sandkeep::guest
