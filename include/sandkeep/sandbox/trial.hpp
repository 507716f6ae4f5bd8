#pragma once

#include <memory>
#include <string>

#include "sandkeep/base/async.hpp"
#include "sandkeep/config/config.hpp"
#include "sandkeep/container/runtime.hpp"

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
Task<Trial> run_trial(const container::Runtime& runtime,
                      std::shared_ptr<const config::Config> config);

}  // namespace sandkeep::sandbox
