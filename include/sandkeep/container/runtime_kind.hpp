#pragma once

#include <cstdint>

#include "sandkeep/base/json.hpp"

namespace sandkeep::container {

/// The program that isolates sandboxes. runsc is gVisor's.
enum class RuntimeKind : std::uint8_t { runc, runsc };
NLOHMANN_JSON_SERIALIZE_ENUM(RuntimeKind,
                             {{RuntimeKind::runc, "runc"}, {RuntimeKind::runsc, "runsc"}})

}  // namespace sandkeep::container
