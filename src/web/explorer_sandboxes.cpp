// What the explorer says of sandboxes, and does to them.

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/overview.hpp"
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

Task<Response> list_sandboxes(const Visit& visit) {
  sandbox::Registry& registry = visit.directory.registry();
  sandbox::Records& records = registry.host().records;
  const std::int64_t pages = visit.number("pages", 1, max_closed_pages);
  const std::int64_t wanted = pages * closed_on_a_page;
  std::vector<SandboxRecord> closed;
  for (const Phase phase : {Phase::ended, Phase::expired, Phase::purged}) {
    std::ranges::move(records.list(visit.who.account, phase, wanted + 1),
                      std::back_inserter(closed));
  }
  std::ranges::sort(closed, std::greater(), &SandboxRecord::last_used_at);
  const bool more = std::ssize(closed) > wanted;
  if (more) closed.resize(wanted);
  co_return respond_json(
      {{"live", glance_at_each(registry, records.list(visit.who.account, Phase::live, -1))},
       {"closed", glance_at_each(registry, closed)},
       {"more", more && pages < max_closed_pages}});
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
  const std::shared_ptr<Sandbox> sandbox = visit.find_sandbox();
  if (sandbox->record().phase != Phase::live) {
    visit.directory.registry().require_allowance(visit.who.account);
  }
  co_await sandbox->reopen();
  co_return done();
}

}  // namespace sandkeep::web::explorer
