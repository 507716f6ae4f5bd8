#pragma once

#include <optional>
#include <string>

#include "sandkeep/base/files.hpp"

namespace sandkeep::container {

inline constexpr const char* default_image = "default";

/// Root file systems. Each build is a folder that never changes, and a name is a link to a build,
/// so a new build reaches new sandboxes only.
class Images {
 public:
  explicit Images(fs::path folder) : folder_(std::move(folder)) {}

  /// The build that `name` stands for now.
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;
  [[nodiscard]] std::string require(const std::string& name) const;
  /// Throws if that build is gone.
  [[nodiscard]] fs::path root_of(const std::string& build) const;

  /// Builds the default image, showing progress on standard error. Returns the build.
  [[nodiscard]] std::string build_default() const;

 private:
  fs::path folder_;
};

}  // namespace sandkeep::container
