#pragma once

#include <optional>

#include "sandkeep/base/units.hpp"
#include "sandkeep/config/bucket.hpp"

namespace sandkeep::config {

/// Where a daemon keeps copies of its sandboxes and records.
struct Backup {
  Bucket bucket;
  /// Between two looks at what has changed.
  Duration interval = std::chrono::seconds(5);
  /// How long a daemon must have been silent before another may take its place.
  Duration lease = std::chrono::minutes(1);
  /// Whether the images that sandboxes were made from are copied too.
  bool images = true;
};

std::optional<Backup> read_backup(TableReader& top);

}  // namespace sandkeep::config
