#pragma once

#include "sandkeep/guest/limit_guard.hpp"

namespace sandkeep::guest {

Vitals measure_vitals(const Interpreter& interpreter, const LimitGuard& guard);

}  // namespace sandkeep::guest
