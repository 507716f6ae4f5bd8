#pragma once

#include <span>

#include "sandkeep/sandbox/database.hpp"

namespace sandkeep::sandbox {

/// Brings the file at `path` to the latest format, and refuses one that a later release wrote.
/// Script N takes it from format N to N + 1, which it sets as `user_version`.
void migrate(Database& database, const fs::path& path, std::span<const char* const> scripts);

}  // namespace sandkeep::sandbox
