// What the explorer says of sandboxes, and does to them.

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/facts.hpp"
#include "sandkeep/tools/reply.hpp"
#include "sandkeep/web/explorer_api.hpp"

namespace sandkeep::web::explorer {
namespace {

using sandbox::Phase;
using sandbox::Sandbox;
using sandbox::SandboxRecord;

constexpr std::int64_t closed_on_a_page = 50;
constexpr std::int64_t max_closed_pages = 200;
constexpr std::size_t max_variables_named = 8;
constexpr const char* glances_service = "glance at sandboxes";

/// Asks the sandbox nothing, so the page may poll it.
Json glance_at(sandbox::Registry& registry, const SandboxRecord& stored) {
  const std::shared_ptr<Sandbox> loaded = registry.loaded(stored.id);
  const sandbox::Details& details = (loaded ? loaded->record() : stored).details;
  Json summary = tools::summarize(registry, stored);
  summary.update({{"memory", loaded ? loaded->usage().memory : 0},
                  {"memory_limit", details.resources.memory_limit},
                  {"unfinished", loaded ? loaded->steps().unfinished().size() : 0},
                  {"variable_names", Json::array()}});
  for (const std::string& name :
       std::span(details.names).first(std::min(details.names.size(), max_variables_named))) {
    summary["variable_names"].push_back(abbreviate(name));
  }
  return summary;
}

Json glance_at_each(sandbox::Registry& registry, std::span<const SandboxRecord> records) {
  Json summaries = Json::array();
  for (const SandboxRecord& record : records) summaries.push_back(glance_at(registry, record));
  return summaries;
}

Json glance_at_account(sandbox::Registry& registry, const std::string& account,
                       std::int64_t most_closed) {
  sandbox::Records& records = registry.host().records;
  const std::vector<SandboxRecord> closed =
      records.list(account, {Phase::ended, Phase::expired, Phase::purged}, most_closed);
  return {{"live", glance_at_each(registry, records.list(account, Phase::live, -1))},
          {"closed", glance_at_each(registry, closed)}};
}

std::shared_ptr<Sandbox> find_live(const Visit& visit) {
  std::shared_ptr<Sandbox> sandbox = visit.find_sandbox();
  if (sandbox->record().phase != Phase::live) {
    fail(ErrorCode::invalid, "The sandbox is {}.", tools::state_of(*sandbox));
  }
  return sandbox;
}

Response done(const guest::Notices& dropped = {}) {
  return respond_json({{"notices", tools::describe(dropped)}});
}

}  // namespace

void offer_glances(sandbox::Registry& registry) {
  registry.host().peers.offer_answer(glances_service, [&registry](const Json& wanted) {
    return glance_at_account(registry, wanted.at("account"), wanted.at("closed"));
  });
}

Task<Response> list_sandboxes(const Visit& visit) {
  const std::int64_t pages = visit.number("pages", 1, max_closed_pages);
  const std::int64_t wanted = pages * closed_on_a_page;
  const cluster::Answers answers = co_await visit.directory.peers().ask_all(
      glances_service, {{"account", visit.who.account}, {"closed", wanted + 1}});
  const Json closed = answers.items("closed");
  Json listing = {{"live", cluster::latest_of(answers.items("live"), "last_used_at")},
                  {"closed", cluster::latest_of(closed, "last_used_at", wanted)},
                  {"more", std::ssize(closed) > wanted && pages < max_closed_pages}};
  if (!answers.missing.empty()) listing["incomplete"] = answers.gap();
  co_return respond_json(listing);
}

Task<Response> show_summary(const Visit& visit) {
  co_return respond_json(glance_at(visit.directory.registry(), visit.find_sandbox()->record()));
}

Task<Response> show_facts(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = visit.find_sandbox();
  Json facts = co_await tools::examine(*sandbox);
  // A place on the host is no business of a remote user's.
  facts.erase("outputs");
  co_return respond_json(facts);
}

Task<Response> interrupt_sandbox(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = find_live(visit);
  co_await sandbox->steps().interrupt_all(deadline_in(std::chrono::seconds(10)));
  co_return done();
}

Task<Response> hibernate_sandbox(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = find_live(visit);
  if (sandbox->busy()) {
    fail(ErrorCode::unavailable, "A step is running. Wait for it, or interrupt it first.");
  }
  co_return done((co_await sandbox->hibernate(sandbox::Force::ordered)).value().dropped);
}

Task<Response> end_sandbox(const Visit& visit) {
  const std::shared_ptr<Sandbox> sandbox = find_live(visit);
  co_return done((co_await sandbox->close(Phase::ended)).dropped);
}

Task<Response> restore_sandbox(const Visit& visit) {
  co_await visit.directory.registry().restore(visit.find_sandbox());
  co_return done();
}

}  // namespace sandkeep::web::explorer
