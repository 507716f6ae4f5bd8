#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/container/resources.hpp"

namespace sandkeep::container {

/// One cgroup for all of a daemon's sandboxes, with a child for each.
class Cgroups {
 public:
  /// Nothing if this user has no cgroup in which to set limits.
  static std::optional<Cgroups> find(const std::string& name);

  [[nodiscard]] int version() const { return unified_parent_ ? 2 : 1; }

  /// Makes a sandbox's cgroup, and returns its `cgroupsPath` for the OCI runtime.
  [[nodiscard]] std::string prepare(const std::string& child, const Resources& resources,
                                    std::uint64_t total_memory) const;
  /// Gives a sandbox one of so many `parts` of its weight for contended CPU time, if it runs.
  void weigh(const std::string& child, const Resources& resources, unsigned parts) const;
  /// The folders that `prepare` makes for a sandbox.
  [[nodiscard]] std::vector<fs::path> folders_of(const std::string& child) const;
  /// Removes a sandbox's cgroup, or with no `child` the shared one, unless it is in use.
  void remove(const std::string& child = {}) const;

 private:
  void prepare_v1(const std::string& child, const Resources& resources, std::uint64_t total) const;
  void prepare_v2(const fs::path& group, const Resources& resources, std::uint64_t total) const;

  std::string name_;
  std::optional<fs::path> unified_parent_;
};

/// Kills every process in a cgroup, and removes it once they are gone. Blocks.
void empty_and_remove_cgroup(const fs::path& folder);

}  // namespace sandkeep::container
