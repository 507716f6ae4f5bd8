#pragma once

// All that differs between OCI runtimes, on the host's side.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/container/container.hpp"
#include "sandkeep/container/oci_spec.hpp"
#include "sandkeep/container/resources.hpp"
#include "sandkeep/container/runtime_kind.hpp"

namespace sandkeep::container {

/// Why a runtime cannot be used on this host.
struct Obstacle {
  std::string cause;
  std::string remedy;
};

inline constexpr const char* door_name = "door";

/// A sandbox's container that has been started.
struct Instance {
  RuntimeKind runtime = RuntimeKind::runc;
  /// The container runs as long as this does.
  std::shared_ptr<const Container> process;
  /// The process whose root, and the mounts below it, the sandbox sees.
  std::shared_ptr<const Container> files;
  /// Where the host cannot enter the sandbox's network, the folder that has the socket `door_name`,
  /// which guest/door.hpp describes. Other sockets may be put there.
  std::shared_ptr<const Fd> porch;
  /// Whether its cgroup tells the sandbox's processes apart, and so can kill just one of them.
  bool cgroup_sees_processes = false;
};

/// A container to start, whose folder, root and shares are on the stage.
struct Launch {
  std::string id;
  OciSettings settings;
  /// The folders of the cgroup that `settings` names.
  std::vector<fs::path> cgroups;
  /// From the checkpoint on the stage, which only a driver that `may_checkpoint` is asked to.
  bool resumes = false;
};

/// The methods that act block. A `folder` holds the notes on one container.
class Driver {
 public:
  static const Driver& of(RuntimeKind kind);
  /// The one that started, or began to start, a container.
  static const Driver& that_made(const fs::path& folder);

  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  [[nodiscard]] virtual std::optional<Obstacle> obstacle() const = 0;
  /// A sandbox's limits, with what the runtime itself takes in its cgroup.
  [[nodiscard]] virtual Resources with_overhead(Resources resources) const = 0;

  /// Returns the ID of the process that the container will be held by.
  [[nodiscard]] virtual pid_t start(const Launch& launch) const = 0;
  /// Nothing if a part of the container is gone.
  [[nodiscard]] virtual std::optional<Instance> take_up(const fs::path& folder,
                                                        Container process) const = 0;
  /// Ends what is left of a container, even one whose daemon died while starting it.
  virtual void clean_up(const fs::path& folder) const = 0;

  /// Whether this user and installation could checkpoint at all. Only a trial says for certain.
  [[nodiscard]] virtual bool may_checkpoint() const = 0;
};

/// Where a container's folder is on the stage.
fs::path staged_bundle();
/// Runs a runtime there. A container inherits its standard streams, so those that it is not given
/// are /dev/null. Returns whether it succeeded.
bool run_in_bundle(std::vector<std::string> arguments, const Fd& input = {});

}  // namespace sandkeep::container
