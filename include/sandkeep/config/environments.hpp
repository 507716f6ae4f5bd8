#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandkeep/base/units.hpp"
#include "sandkeep/config/secret_source.hpp"
#include "sandkeep/config/tool_list.hpp"
#include "sandkeep/egress/policy.hpp"

namespace sandkeep::config {

struct Config;

/// Of the environment, the profile and the image that apply unless another is named.
inline constexpr const char* default_name = "default";

/// What a sandbox starts with, and what it may reach.
struct Environment {
  std::string description;
  std::string image = default_name;
  std::string profile = default_name;
  /// Also the most that a caller may ask for.
  egress::Network network = egress::Network::trusted;
  std::vector<std::string> allowed_hosts;
  std::string setup;
  Duration setup_timeout = std::chrono::minutes(10);
  Duration setup_max_age = std::chrono::days(7);
  /// For the setup script alone.
  std::map<std::string, std::string> variables;
  std::map<std::string, SecretSource> secrets;
  ToolList tools;
  std::string depth = "standard";
  Duration retention{};
};

/// A prompt, and the environment in which to carry it out.
struct Automation {
  std::string description;
  std::string prompt;
  std::map<std::string, std::string> parameters;
  std::string environment = default_name;
};

/// Reads `environments`, `automations` and `spares` into a `config` that has its profiles and
/// retention. An automation with settings of its own gets the environment `automation:NAME`.
void read_environments(TableReader& top, Config& config);

}  // namespace sandkeep::config
