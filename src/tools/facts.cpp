#include "sandkeep/tools/facts.hpp"

#include "sandkeep/base/keys.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/copies.hpp"

namespace sandkeep::tools {
namespace {

using sandbox::Phase;
using sandbox::Power;

std::string state_in(const sandbox::SandboxRecord& record, bool busy) {
  if (record.phase == Phase::forming || (record.phase == Phase::live && busy)) return "busy";
  if (record.phase != Phase::live) return record.details.expired ? "expired" : "ended";
  if (record.power == Power::awake) return "idle";
  return record.power == Power::frozen ? "frozen" : "hibernated";
}

Json summary_of(const sandbox::SandboxRecord& record, bool busy, sandbox::Host& host) {
  Json summary = {{"sandbox_id", record.id},
                  {"name", record.details.name},
                  {"state", state_in(record, busy)},
                  {"created_at", format_timestamp(record.created_at)},
                  {"last_used_at", format_timestamp(record.last_used_at)},
                  {"idle_seconds", (host.now() - record.last_used_at) / std::chrono::seconds(1)},
                  {"steps", host.records.last_step(record.id)},
                  {"variable_count", record.details.names.size()},
                  {"mounts", Json::array()}};
  summary["work"] = record.details.tally;
  summary["work"]["estimated_tokens_saved"] = record.details.tally.estimated_tokens_saved();
  for (const auto& [name, source] : record.details.mounts) {
    summary["mounts"].push_back((fs::path(guest::layout::runs) / name).native());
  }
  if (record.phase == Phase::live) {
    summary["expires_at"] = format_timestamp(record.due_at());
  } else if (record.phase == Phase::ended || record.phase == Phase::expired) {
    summary["restorable_until"] = format_timestamp(record.due_at());
  }
  return summary;
}

}  // namespace

std::string state_of(sandbox::Sandbox& sandbox) {
  return state_in(sandbox.record(), sandbox.busy());
}

Json summarize(sandbox::Registry& registry, const sandbox::SandboxRecord& stored) {
  const std::shared_ptr<sandbox::Sandbox> live = registry.loaded(stored.id);
  return summary_of(live ? live->record() : stored, live && live->busy(), registry.host());
}

Json summarize(sandbox::Registry& registry, const std::string& account, Phase phase,
               std::int64_t limit) {
  Json summaries = Json::array();
  for (const sandbox::SandboxRecord& stored : registry.host().records.list(account, phase, limit)) {
    summaries.push_back(summarize(registry, stored));
  }
  return summaries;
}

Task<Json> examine(sandbox::Sandbox& sandbox) {
  const guest::Inventory inventory = co_await sandbox.inspect();
  sandbox::Host& host = sandbox.host();
  const sandbox::Details& details = sandbox.record().details;
  Json facts = summary_of(sandbox.record(), sandbox.busy(), host);
  facts.update({{"fork_of", details.fork_of},
                {"image", details.image},
                {"environment", details.environment},
                {"network", details.network.network},
                {"allowed_hosts", details.network.listed},
                {"secrets", keys_of(details.secrets)},
                {"tools", details.tools.names},
                {"depth", details.depth},
                {"outputs", sandbox.folders().outputs.native()},
                {"variables", inventory.variables},
                {"saved_step", details.snapshot.step},
                {"unsaved", Json::array()},
                {"unfinished_steps", Json::array()},
                {"packages", sandbox::describe_packages(
                                 sandbox::installs_among(sandbox.manifests().changes()))},
                {"jobs", sandbox.usage().jobs},
                {"notices", details.notices},
                {"profile", details.profile},
                {"limits", details.resources},
                {"runtime", sandbox.runtime()},
                {"limits_held_by", host.runtime.limits_held_by()},
                {"usage",
                 {{"memory", sandbox.usage().memory},
                  {"processes", sandbox.usage().processes},
                  {"disk", details.disk_used}}}});
  if (const sandbox::Setup& setup = details.setup; !setup.script.empty()) {
    facts["setup"] = {{"script", setup.script},
                      {"status", setup.status},
                      {"output", setup.output},
                      {"exit_code", setup.exit_code < 0 ? Json() : Json(setup.exit_code)},
                      {"cached", setup.cached}};
  }
  if (sandbox.record().power == Power::hibernated) {
    facts["hibernation"] = details.checkpointed ? sandbox::Way::exact : sandbox::Way::snapshot;
  }
  if (host.copies) facts["backup"] = host.copies->describe(sandbox.record());
  for (const guest::LostVariable& unsaved : details.snapshot.unsaved)
    facts["unsaved"].push_back(unsaved.name);
  for (const sandbox::StepRecord* step : sandbox.steps().unfinished()) {
    facts["unfinished_steps"].push_back(
        {{"step", step->number},
         {"code", abbreviate(step->code)},
         {"seconds", (host.now() - step->started_at) / std::chrono::seconds(1)}});
  }
  co_return facts;
}

}  // namespace sandkeep::tools
