#pragma once

#include "sandkeep/base/async.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/sandbox/database.hpp"

namespace sandkeep::accounts {

/// The file of accounts, tokens and spent links.
class Store : public sandbox::Database {
 public:
  /// Refuses a file that a later release wrote.
  explicit Store(const fs::path& path);

  /// Returns once every change so far would survive a power cut.
  Task<> secure();
};

inline std::int64_t in_ms(Timestamp time) {
  return time.time_since_epoch().count();
}

/// A stored time, as it is shown.
inline Json time_or_null(std::int64_t ms) {
  return ms == 0 ? Json() : Json(format_timestamp(Timestamp(Duration(ms))));
}

}  // namespace sandkeep::accounts
