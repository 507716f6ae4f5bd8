#pragma once

#include <map>
#include <string>

#include "sandkeep/config/config.hpp"

namespace sandkeep::sandbox {

struct Run {
  std::string name;
  /// What a sandbox's record keeps: a folder on the host, a bucket's `address`, or `outputs:ID`.
  std::string source;
};

struct RunList {
  /// Each run's source, by its name.
  std::map<std::string, std::string> runs;
  /// A sentence on each bucket that could not be listed.
  std::vector<std::string> problems;
};

/// The configured runs that `account` may mount. Where several have one name, the later ones are
/// NAME@2, NAME@3 and so on, with folders before buckets. Nothing below a run is looked at. Blocks.
RunList list_runs(const config::Config& config, const std::string& account);

/// The name in what a caller gave, which may be the run's path in a sandbox.
std::string run_name_in(std::string_view given);
/// One of those that `list_runs` gives. Blocks.
Run find_run(const config::Config& config, const std::string& account, const std::string& name);

/// Throws if the folder is gone, or the configuration no longer offers it to `account`. Blocks.
void require_on_offer(const config::Config& config, const std::string& account,
                      const fs::path& folder);

struct BucketRun {
  config::Bucket bucket;
  std::string folder;
};

bool is_in_bucket(std::string_view source);
/// Throws if the configuration no longer offers the source to `account`.
BucketRun locate_bucket_run(const config::Config& config, const std::string& account,
                            const std::string& source);

}  // namespace sandkeep::sandbox
