#include "sandkeep/sandbox/migrations.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::sandbox {

void migrate(Database& database, const fs::path& path, std::span<const char* const> scripts) {
  const auto found = static_cast<std::size_t>(database.integer("PRAGMA user_version"));
  if (found > scripts.size()) {
    fail(ErrorCode::invalid, "{} has format {}, and this sandkeep knows only up to {}: upgrade it",
         path.native(), found, scripts.size());
  }
  for (const char* script : scripts.subspan(found)) {
    database.transaction([&] { database.execute_script(script); });
  }
}

}  // namespace sandkeep::sandbox
