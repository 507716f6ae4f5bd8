#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"

namespace sandkeep::container {

inline constexpr const char* default_image = "default";

/// What was learned about a build when it was made.
struct ImageInfo {
  /// Where its package managers fetch from, as `egress::HostPattern` reads them.
  std::vector<std::string> package_hosts;
  /// "NAME=value" entries that add to a sandbox's defaults, or override them.
  std::vector<std::string> environment;
};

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
  /// Empty for a build that has no description.
  [[nodiscard]] ImageInfo describe(const std::string& build) const;

  /// Notes that sandboxes in `state_dir` use this folder, so that their images are not removed.
  /// Does nothing if the folder is read-only.
  void note_user(const fs::path& state_dir) const;

  /// Builds the default image, showing progress on standard error. Returns the build.
  [[nodiscard]] std::string build_default() const;

 private:
  fs::path folder_;
};

}  // namespace sandkeep::container
