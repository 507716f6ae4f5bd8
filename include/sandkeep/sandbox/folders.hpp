#pragma once

#include <string>

#include "sandkeep/container/runtime.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

/// Where one sandbox's files are on the host.
struct Folders {
  Folders(const fs::path& state_dir, const std::string& id);

  /// Makes those that are missing.
  void create() const;
  /// Readies them for a new container, with nothing half-done. Blocks.
  void refresh() const;

  fs::path home;
  /// Apart from the rest, which it outlives.
  fs::path outputs;
  /// Where `home` goes to be deleted, so that it is whole or gone.
  fs::path trash;
  /// What the OCI runtime keeps on its container.
  fs::path runtime_notes;
  fs::path layer = home / "layer";
  fs::path upper = layer / "upper";
  fs::path snapshots = home / "snapshots";
  fs::path drafts = home / "drafts";
  fs::path checkpoint = home / "checkpoint";
  fs::path inbox = home / "inbox";
  /// The journal, and what is known of the packages and the export.
  fs::path history = home / "history";
  fs::path mount_points = home / "runs";
};

/// Where the layers that setup scripts wrote are.
fs::path setup_layers(const fs::path& state_dir);

/// The sandbox's container, without its runs.
container::Plan plan_for(const SandboxRecord& record, const Folders& folders,
                         const config::Config& config);

}  // namespace sandkeep::sandbox
