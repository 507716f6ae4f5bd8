#include "sandkeep/config/config.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/config/places.hpp"
#include "sandkeep/config/table_reader.hpp"
#include "sandkeep/egress/host_pattern.hpp"

namespace sandkeep::config {
namespace {

void read_runs(TableReader& table, Config& config) {
  if (table.has("url")) {
    if (table.has("path")) table.refuse("path", "cannot be given with url");
    config.buckets.push_back({read_bucket(table), read_audience(table)});
    return;
  }
  RunFolder folder{.audience = read_audience(table)};
  table.read("path", folder.path);
  if (folder.path.empty()) table.refuse("path", "is missing");
  config.runs.push_back(std::move(folder));
}

void read_git(TableReader& table, Git& git) {
  table.read("hosts", git.hosts);
  table.verify("hosts", [&] { egress::parse_host_patterns(git.hosts); });
  table.read("ca_file", git.ca_file);
  table.read_named("credentials", [&](const std::string& host, TableReader& login) {
    login.verify("host", [&] { egress::HostPattern::parse(host); });
    git.credentials.push_back({.host = host,
                               .token = read_secret_source(login, "token"),
                               .audience = read_audience(login)});
    login.read("username", git.credentials.back().username);
  });
}

egress::Upstream read_upstream(TableReader& top) {
  std::string url;
  std::vector<std::string> exceptions;
  top.read("upstream_proxy", url);
  top.read("no_proxy", exceptions);
  egress::Upstream upstream;
  top.verify("no_proxy", [&] { egress::Upstream::parse("", exceptions); });
  top.verify("upstream_proxy", [&] { upstream = egress::Upstream::parse(url, exceptions); });
  if (top.has("upstream_proxy")) return upstream;
  if (top.has("no_proxy")) top.refuse("no_proxy", "needs upstream_proxy");
  return egress::Upstream::from_environment();
}

container::Resources read_profile(TableReader& table, container::Resources profile) {
  table.read_size("memory_limit", profile.memory_limit);
  table.read_size("memory_reservation", profile.memory_reservation);
  table.read("cpu_limit", profile.cpu_limit);
  table.read("cpu_reservation", profile.cpu_reservation);
  table.read_count("pids_limit", profile.pids_limit);
  table.read_size("disk_limit", profile.disk_limit);

  if (profile.memory_limit < 64 * mib) table.refuse("memory_limit", "must be at least 64MiB");
  if (profile.memory_limit < profile.memory_reservation) {
    table.refuse("memory_limit", "is below memory_reservation");
  }
  if (profile.cpu_limit > 0 && profile.cpu_limit < profile.cpu_reservation) {
    table.refuse("cpu_limit", "is below cpu_reservation");
  }
  if (profile.cpu_limit > 0 && profile.cpu_limit < 0.01) {
    table.refuse("cpu_limit", "must be at least 0.01, or 0 for no limit");
  }
  if (profile.pids_limit < 16 || profile.pids_limit > 1'000'000) {
    table.refuse("pids_limit", "must be from 16 to 1000000");
  }
  if (profile.disk_limit < mib) table.refuse("disk_limit", "must be at least 1MiB");
  return profile;
}

void read_runtime(TableReader& top, container::RuntimeKind& runtime) {
  std::string name = Json(runtime);
  top.read("runtime", name);
  runtime = Json(name);
  if (Json(runtime) != name) top.refuse("runtime", R"(must be "runc" or "runsc")");
}

}  // namespace

Config parse_config(std::string_view text, const fs::path& origin) {
  const std::uint64_t memory = container::host_memory();
  container::Resources standard;
  standard.memory_limit = std::min(standard.memory_limit, memory / 4 * 3);
  Config config{.state_dir = default_state_dir(),
                .images_dir = default_images_dir(),
                .total_memory = memory / 5 * 4,
                .profiles = {{default_name, standard}}};

  TableReader::read_document(text, origin, [&](TableReader& top) {
    top.read("state_dir", config.state_dir);
    top.read("images_dir", config.images_dir);
    top.read("skills_dir", config.skills_dir);
    read_runtime(top, config.runtime);
    top.read("hibernate_after", config.hibernate_after);
    top.read("snapshot_after", config.snapshot_after);
    top.read("retention", config.retention);
    top.read("grace", config.grace);
    top.read("outputs_retention", config.outputs_retention);
    top.read_size("outputs_limit", config.outputs_limit);
    top.read("inline_wait", config.inline_wait);
    top.read("max_step_time", config.max_step_time);
    top.read("exact_hibernation", config.exact_hibernation);
    top.read("spares", config.spares);
    top.read_count("max_sandboxes", config.max_sandboxes);
    top.read_size("total_memory", config.total_memory);
    if (config.total_memory < 128 * mib) top.refuse("total_memory", "must be at least 128MiB");
    top.read_size("disk_reserve", config.disk_reserve);
    top.read_each("runs", [&](TableReader& run) { read_runs(run, config); });
    top.read_table("git", [&](TableReader& git) { read_git(git, config.git); });
    top.read_named("profiles", [&](const std::string& name, TableReader& profile) {
      config.profiles[name] = read_profile(profile, standard);
    });
    read_environments(top, config);
    config.connectors = read_connectors(top, origin.parent_path());
    config.upstream = read_upstream(top);
    config.upstream.private_networks = read_private_networks(top);
    config.memory = read_memory(top);
    config.backup = read_backup(top);
    config.serving = read_serving(top);
    config.accounts = read_accounts(top);
    config.cluster = read_cluster(top);
    if (!config.accounts.socket_group.empty() && !top.has("state_dir")) {
      config.state_dir = system_state_dir;
    }
  });
  return config;
}

}  // namespace sandkeep::config
