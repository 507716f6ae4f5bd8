#pragma once

#include <string>

#include "sandkeep/sandbox/host.hpp"

namespace sandkeep::sandbox {

/// An empty problem means that it works.
struct Trial {
  std::string isolation_problem;
  std::string checkpoint_problem;
  std::string limits_held_by;
};
SANDKEEP_JSON(Trial, isolation_problem, checkpoint_problem, limits_held_by)

/// Starts, dumps and restores a throwaway sandbox. CRIU's own check passes where dumps fail, and a
/// dump that cannot be restored would lose what it was meant to keep.
Task<Trial> run_trial(const Host& host);

}  // namespace sandkeep::sandbox
