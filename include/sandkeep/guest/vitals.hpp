#pragma once

#include "sandkeep/guest/limit_guard.hpp"

namespace sandkeep::guest {

Vitals measure_vitals(const Interpreter& interpreter, const LimitGuard& guard);

/// What pip has put beside the image's own packages, as `name==version`.
std::vector<std::string> added_packages();

}  // namespace sandkeep::guest
