#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandkeep/container/cgroups.hpp"
#include "sandkeep/container/driver.hpp"
#include "sandkeep/container/mounts.hpp"
#include "sandkeep/container/orphans.hpp"

namespace sandkeep::container {

struct Share {
  fs::path source;
  fs::path target;
  Access access = Access::read_only;
  /// As in an Exhibit.
  int tree = -1;
};

/// All that makes up one container.
struct Plan {
  std::string id;
  RuntimeKind runtime = RuntimeKind::runc;
  fs::path image;
  /// A layer that lies between the image and its own; empty if there is none.
  fs::path base_layer;
  /// Holds what the container has written over its image.
  fs::path layer;
  fs::path program;
  std::vector<std::string> environment;
  fs::path scratch;
  std::vector<Share> shares;
  Resources resources;
  std::uint64_t total_memory = 0;
};

/// Containers, each through the Driver that its plan named when it started. Every method that acts
/// blocks, and changes its thread's namespaces for good, so each call needs a thread of its own.
class Runtime {
 public:
  /// `folder` holds a subfolder for each container that has been started and not yet destroyed.
  explicit Runtime(fs::path folder);

  /// Throws, with the remedy, if this host cannot use that runtime.
  static void require(RuntimeKind kind);

  /// See `enter_own_user_namespace`. Does nothing for root.
  void acquire_privileges() const;

  [[nodiscard]] Instance start(const Plan& plan) const;
  [[nodiscard]] std::optional<Instance> find(const std::string& id) const;
  [[nodiscard]] std::vector<std::string> list() const;
  /// Ends the container if it runs, and removes every trace but its layer.
  void destroy(const std::string& id) const;

  /// See `Driver::may_checkpoint`.
  static bool may_checkpoint(RuntimeKind kind = RuntimeKind::runc);
  /// Writes every process to `images` and ends them. After a failure they run on.
  void checkpoint(const Plan& plan, const fs::path& images) const;
  [[nodiscard]] Instance restore(const Plan& plan, const fs::path& images) const;

  [[nodiscard]] const std::optional<Cgroups>& cgroups() const { return cgroups_; }
  [[nodiscard]] const Orphans& orphans() const { return orphans_; }
  /// "cgroup v1", "cgroup v2" or "a watchdog".
  [[nodiscard]] std::string limits_held_by() const;

 private:
  [[nodiscard]] Instance launch(const Plan& plan, const fs::path& checkpoint) const;

  fs::path folder_;
  std::optional<Cgroups> cgroups_;
  Orphans orphans_;
};

}  // namespace sandkeep::container
