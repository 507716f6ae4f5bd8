#pragma once

#include <cstdint>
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
  std::uint64_t size = 0;
  /// RFC 3339. Empty if the build has no description.
  std::string built_at;
};

struct Build {
  std::string id;
  std::string name;
  /// Whether the name stands for this build now.
  bool current = false;
};

/// Throws, with the rule, for what cannot name an image.
void verify_image_name(const std::string& name);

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
  [[nodiscard]] std::vector<Build> list() const;

  /// Notes that sandboxes in `state_dir` use this folder, so that their images are not removed.
  /// Does nothing if the folder is read-only.
  void note_user(const fs::path& state_dir) const;
  [[nodiscard]] std::vector<fs::path> users() const;

  /// Holds off other processes' changes to this folder, until the result is closed.
  [[nodiscard]] Fd lock() const;
  /// Where builds are while they are made or removed.
  [[nodiscard]] fs::path drafts() const { return folder_ / ".drafts"; }
  /// Moves in a folder that holds a complete rootfs, and points `name` to it. Returns the build.
  [[nodiscard]] std::string publish(const std::string& name, const fs::path& draft,
                                    const ImageInfo& info) const;
  /// Moves a build to the drafts, from where `sweep_drafts` deletes it.
  void withdraw(const Build& build) const;

 private:
  fs::path folder_;
};

}  // namespace sandkeep::container
