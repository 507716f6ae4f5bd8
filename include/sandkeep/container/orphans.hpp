#pragma once

#include <map>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/fd.hpp"

namespace sandkeep::container {

/// The runc commands that outlived the daemon that started them. Each goes on to its end, and
/// whatever touched its container meanwhile would spoil a checkpoint or leave a container unowned.
class Orphans {
 public:
  /// Finds them, so it must be made before this daemon starts any of its own.
  Orphans();

  /// Returns when none is at work on this container.
  [[nodiscard]] Task<> outwait(std::string id) const;

 private:
  std::multimap<std::string, Fd> processes_;
};

}  // namespace sandkeep::container
