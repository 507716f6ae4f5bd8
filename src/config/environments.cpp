#include "sandkeep/config/environments.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/config.hpp"
#include "sandkeep/config/depth.hpp"
#include "sandkeep/config/table_reader.hpp"
#include "sandkeep/egress/host_pattern.hpp"

namespace sandkeep::config {
namespace {

// Linux starts no program with a variable over 128 KiB.
constexpr std::size_t max_setting_bytes = 64 * kib;

void require_identifier(const TableReader& table, const std::string& name) {
  if (is_variable_name(name)) return;
  table.refuse(name, "a name has only letters, digits and underscores, and starts with no digit");
}

void read_script_text(TableReader& table, const std::string& key, std::string& text) {
  table.read(key, text);
  if (text.contains('\0')) table.refuse(key, "cannot hold a NUL");
  if (text.size() > max_setting_bytes) {
    table.refuse(key, "is over the limit of " + format_size(max_setting_bytes));
  }
}

void read_values(TableReader& table, const std::string& key,
                 std::map<std::string, std::string>& values) {
  table.read_entries(key, [&](const std::string& name, TableReader& entries) {
    require_identifier(entries, name);
    read_script_text(entries, name, values[name]);
  });
}

template <typename Value>
void read_reference(TableReader& table, const std::string& kind,
                    const std::map<std::string, Value>& known, std::string& name) {
  table.read(kind, name);
  table.verify(kind, [&] { find_named(known, kind, name); });
}

/// What an automation may also set for itself.
void read_shared_settings(TableReader& table, const Config& config, Environment& environment) {
  read_reference(table, "profile", config.profiles, environment.profile);
  std::string network(egress::name_of(environment.network));
  table.read("network", network);
  table.verify("network", [&] { environment.network = egress::parse_network(network); });
  read_script_text(table, "setup", environment.setup);
  table.read("setup_timeout", environment.setup_timeout);
  read_values(table, "variables", environment.variables);
  read_tool_list(table, environment.tools);
  table.read("depth", environment.depth);
  table.verify("depth", [&] { depth_named(environment.depth); });
}

Environment read_environment(TableReader& table, const Config& config) {
  Environment environment{.retention = config.retention};
  read_shared_settings(table, config, environment);
  table.read("description", environment.description);
  table.read("image", environment.image);
  table.read("allowed_hosts", environment.allowed_hosts);
  table.verify("allowed_hosts", [&] { egress::parse_host_patterns(environment.allowed_hosts); });
  table.read("setup_max_age", environment.setup_max_age);
  table.read("retention", environment.retention);
  table.read_entries("secrets", [&](const std::string& name, TableReader& secrets) {
    require_identifier(secrets, name);
    if (environment.variables.contains(name)) secrets.refuse(name, "is also one of `variables`");
    environment.secrets[name] = read_secret_source(secrets, name);
  });
  return environment;
}

void read_automation(const std::string& name, TableReader& table, Config& config) {
  Automation& automation = config.automations[name];
  table.read("description", automation.description);
  table.read("prompt", automation.prompt);
  read_values(table, "parameters", automation.parameters);
  read_reference(table, "environment", config.environments, automation.environment);
  const Environment& standard = config.environments.at(default_name);
  Environment own = standard;
  read_shared_settings(table, config, own);
  if (trim(automation.prompt).empty()) table.refuse("prompt", "is missing");

  for (const char* key :
       {"setup", "setup_timeout", "variables", "profile", "network", "tools", "depth"}) {
    if (!table.has(key)) continue;
    if (table.has("environment")) table.refuse(key, "cannot be set beside `environment`");
    if (own.network > standard.network) {
      table.refuse("network", fmt::format("is wider than the default environment's, which is {}",
                                          egress::name_of(standard.network)));
    }
    automation.environment = "automation:" + name;
    own.description = "For the automation " + name + ".";
    config.environments[automation.environment] = own;
  }
}

}  // namespace

void read_environments(TableReader& top, Config& config) {
  config.environments[default_name] = {.retention = config.retention};
  top.read_named("environments", [&](const std::string& name, TableReader& table) {
    if (name.empty() || name.contains(':'))
      table.refuse(name, "a name cannot be empty or have a colon");
    config.environments[name] = read_environment(table, config);
  });
  top.read_named("automations", [&](const std::string& name, TableReader& table) {
    read_automation(name, table, config);
  });
}

}  // namespace sandkeep::config
