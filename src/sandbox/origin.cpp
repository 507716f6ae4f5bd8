#include "sandkeep/sandbox/origin.hpp"

#include <random>

#include "sandkeep/base/keys.hpp"
#include "sandkeep/cluster/homes.hpp"
#include "sandkeep/container/images.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::size_t max_name_bytes = 200;

void choose_profile(Details& details, const std::string& name, const config::Config& config) {
  details.resources = find_named(config.profiles, "profile", name);
  details.profile = name;
}

void apply_wishes(Details& details, const Wishes& wishes, const config::Config& config) {
  if (wishes.name.size() > max_name_bytes || wishes.name.contains('\n')) {
    fail(ErrorCode::invalid, "a name is one line of at most {} bytes", max_name_bytes);
  }
  details.name = wishes.name;
  details.grace_ms = config.grace.count();
  details.outputs_retention_ms = config.outputs_retention.count();
  if (wishes.hash_seed != 0) details.hash_seed = wishes.hash_seed;
  if (!wishes.profile.empty()) choose_profile(details, wishes.profile, config);
  if (wishes.network.empty()) return;
  const egress::Network wanted = egress::parse_network(wishes.network);
  if (wanted > details.network.network) {
    fail(ErrorCode::denied, "network `{}` is wider than `{}`, the most that {} allows",
         wishes.network, egress::name_of(details.network.network),
         details.fork_of.empty() ? "the environment `" + details.environment + "`"
                                 : "a fork of " + details.fork_of);
  }
  details.network.network = wanted;
}

}  // namespace

std::string new_sandbox_id(const config::Config& config) {
  return cluster::sandbox_ids.draw(config.cluster.replica);
}

void draw_random_values(Details& details) {
  details.hash_seed = std::max(std::random_device()(), 1U);
  details.seal_key = random_token(52);
}

Details details_for_new(const Wishes& wishes, const config::Config& config) {
  const std::string name = wishes.environment.empty() ? config::default_name : wishes.environment;
  const config::Environment& environment = find_named(config.environments, "environment", name);
  const container::Images images(config.images_dir);
  Details details{.image = images.require(environment.image),
                  .environment = name,
                  .network = {environment.network, environment.allowed_hosts},
                  .secrets = environment.secrets,
                  .tools = environment.tools,
                  .depth = environment.depth,
                  .retention_ms = environment.retention.count()};
  draw_random_values(details);
  for (std::string& host : images.describe(details.image).package_hosts) {
    details.network.listed.push_back(std::move(host));
  }
  if (!trim(environment.setup).empty()) {
    details.setup = {.script = environment.setup,
                     .variables = environment.variables,
                     .timeout_ms = environment.setup_timeout.count(),
                     .max_age_ms = environment.setup_max_age.count()};
  }
  choose_profile(details, environment.profile, config);
  apply_wishes(details, wishes, config);
  return details;
}

Details details_for_fork(const SandboxRecord& parent, const Wishes& wishes,
                         const config::Config& config) {
  const Details& source = parent.details;
  if (!wishes.environment.empty() && wishes.environment != source.environment) {
    fail(ErrorCode::invalid, "a fork keeps its parent's environment, which is `{}`",
         source.environment);
  }
  if (source.setup.pending()) {
    fail(ErrorCode::unavailable, "{} cannot be forked until its setup script has run", parent.id);
  }
  Details details{.fork_of = parent.id,
                  .image = source.image,
                  .profile = source.profile,
                  .resources = source.resources,
                  .environment = source.environment,
                  .network = source.network,
                  .secrets = source.secrets,
                  .seal_key = source.seal_key,
                  .tools = source.tools,
                  .depth = source.depth,
                  .setup = source.setup,
                  .retention_ms = source.retention_ms,
                  .hash_seed = source.hash_seed};
  apply_wishes(details, wishes, config);
  return details;
}

void require_allowed(const config::ToolList& tools, std::string_view tool,
                     const std::string& environment) {
  if (tools.allows(tool) || tool == "status" || tool == "interrupt" || tool == "end_sandbox")
    return;
  fail(ErrorCode::denied, "The environment `{}` does not allow {}. It allows: {}.", environment,
       tool, tools.names.empty() ? "status" : join(tools.names, ", "));
}

void require_allowed_in_new(const config::Config& config, std::string_view tool) {
  require_allowed(config.environments.at(config::default_name).tools, tool, config::default_name);
}

}  // namespace sandkeep::sandbox
