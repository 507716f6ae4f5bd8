#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/config/accounts.hpp"
#include "sandkeep/config/audience.hpp"
#include "sandkeep/config/backup.hpp"
#include "sandkeep/config/bucket.hpp"
#include "sandkeep/config/cluster.hpp"
#include "sandkeep/config/connectors.hpp"
#include "sandkeep/config/environments.hpp"
#include "sandkeep/config/memory.hpp"
#include "sandkeep/config/serving.hpp"
#include "sandkeep/container/resources.hpp"
#include "sandkeep/container/runtime_kind.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::config {

/// A folder whose child folders are runs.
struct RunFolder {
  fs::path path;
  Audience audience;
};

/// A place in a bucket whose child folders are runs.
struct RunBucket {
  Bucket bucket;
  Audience audience;
};

struct GitCredential {
  std::string host;
  std::string username;
  SecretSource token;
  Audience audience;
};

struct Git {
  std::vector<std::string> hosts;
  std::vector<GitCredential> credentials;
  fs::path ca_file;
};

struct Config {
  fs::path state_dir;
  fs::path images_dir;
  /// The operator's own skills, if any.
  fs::path skills_dir;
  container::RuntimeKind runtime = container::RuntimeKind::runc;
  Duration hibernate_after = std::chrono::minutes(15);
  Duration snapshot_after = std::chrono::seconds(5);
  Duration retention = std::chrono::days(7);
  Duration grace = std::chrono::days(3);
  /// Zero keeps them for ever.
  Duration outputs_retention{};
  std::uint64_t outputs_limit = 100 * gib;
  Duration inline_wait = std::chrono::seconds(45);
  Duration max_step_time = std::chrono::hours(24);
  bool exact_hibernation = true;
  bool spares = true;
  std::uint64_t max_sandboxes = 500;
  std::uint64_t total_memory = 0;
  std::uint64_t disk_reserve = 512 * mib;
  std::vector<RunFolder> runs;
  std::vector<RunBucket> buckets;
  Git git;
  Connectors connectors;
  std::map<std::string, container::Resources> profiles;
  std::map<std::string, Environment> environments;
  std::map<std::string, Automation> automations;
  egress::Upstream upstream;
  Memory memory;
  Serving serving;
  Accounts accounts;
  std::optional<Backup> backup;
  Cluster cluster;
};

/// Throws for an unknown key or a bad value, with its line. Relative paths start at the folder of
/// `origin`.
Config parse_config(std::string_view text, const fs::path& origin);

}  // namespace sandkeep::config
