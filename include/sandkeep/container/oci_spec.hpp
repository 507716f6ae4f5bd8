#pragma once

#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::container {

inline constexpr const char* seccomp_profile_path = "/usr/share/containers/seccomp.json";

struct Bind {
  fs::path source;
  fs::path target;
  bool read_only = false;
};

struct OciSettings {
  fs::path root;
  fs::path program;
  std::vector<std::string> environment;
  std::vector<Bind> binds;
  fs::path scratch;
  /// Empty if the container has no cgroup of its own.
  std::string cgroup;
  fs::path criu_config;
};

/// The runtime's config.json.
Json oci_spec(const OciSettings& settings);

/// The distribution's container profile as OCI rules, less the calls that make namespaces and
/// mounts or reach what namespaces do not cover.
Json seccomp_rules(const Json& profile);

}  // namespace sandkeep::container
