#include "sandkeep/accounts/holdings.hpp"

#include <algorithm>

namespace sandkeep::accounts {
namespace {

using sandbox::Phase;
using sandbox::Registry;
using sandbox::SandboxRecord;

constexpr const char* use_service = "use of accounts";
constexpr const char* live_service = "live sandboxes of account";
constexpr const char* end_service = "end sandboxes of account";
constexpr const char* reopen_service = "reopen sandboxes of account";
constexpr const char* transfer_service = "transfer sandboxes of account";

std::vector<SandboxRecord> open_records(Registry& registry, const std::string& account) {
  return registry.host().records.list(account, {Phase::live, Phase::forming});
}

Use use_here(Registry& registry, const std::string& account) {
  const std::vector<SandboxRecord> live = open_records(registry, account);
  const std::vector<SandboxRecord> closed =
      registry.host().records.list(account, {Phase::ended, Phase::expired, Phase::purged});
  Use use{.sandboxes = live.size(), .closed = closed.size()};
  for (const auto* records : {&live, &closed}) {
    for (const SandboxRecord& stored : *records) {
      const auto loaded = registry.loaded(stored.id);
      const SandboxRecord& record = loaded ? loaded->record() : stored;
      const bool is_up = record.power != sandbox::Power::hibernated;
      use += {.awake = is_up,
              .memory = loaded && is_up ? loaded->usage().memory : 0,
              .disk = record.details.disk_used,
              .last_used_at = in_ms(record.last_used_at)};
    }
  }
  return use;
}

Task<Json> end_here(Registry& registry, std::string account) {
  Json ended = Json::object();
  // Twice, since a call that was under way may still make one.
  for (int pass = 0; pass < 2; ++pass) {
    for (const SandboxRecord& record : open_records(registry, account)) {
      co_await registry.await_files(account, record.id);
      const auto sandbox = registry.find(account, record.id);
      ended[record.id] = co_await sandbox->close(Phase::ended);
    }
  }
  co_await registry.host().records.flush();
  co_return ended;
}

Task<Json> reopen_here(Registry& registry, Json request) {
  const std::string account = request.at("account");
  Json restored = Json::array();
  for (const SandboxRecord& record : registry.host().records.list(account, Phase::ended, -1)) {
    if (in_ms(record.closed_at) < request.at("since").get<std::int64_t>()) continue;
    co_await registry.await_files(account, record.id);
    const auto sandbox = registry.find(account, record.id);
    if (!co_await failure_of(sandbox->reopen())) restored.push_back(record.id);
  }
  co_return restored;
}

Task<Json> transfer_here(Registry& registry, Json request) {
  co_await transfer_durably(registry, request.at("from"), request.at("to"));
  co_return Json();
}

Task<cluster::Answers> insist_on_all(Directory& directory, const char* service, Json request) {
  const cluster::Answers answers = co_await directory.peers().ask_all(service, request, never);
  if (answers.missing.empty()) co_return answers;
  fail(ErrorCode::unavailable, "this is not finished on {}; run the command again. There: {}",
       answers.name_missing(), answers.missing.begin()->second);
}

}  // namespace

Use& Use::operator+=(const Use& more) {
  sandboxes += more.sandboxes;
  awake += more.awake;
  closed += more.closed;
  memory += more.memory;
  disk += more.disk;
  last_used_at = std::max(last_used_at, more.last_used_at);
  return *this;
}

Task<cluster::Answers> survey_use(Directory& directory) {
  return directory.peers().ask_all(use_service, {}, never);
}

Use total_use(const cluster::Answers& survey, const std::string& account) {
  Use total;
  for (const auto& [replica, uses] : survey.given) total += uses.value(account, Use());
  return total;
}

Task<std::uint64_t> count_live_everywhere(Directory& directory, std::string account) {
  const cluster::Answers counts = co_await insist_on_all(directory, live_service, account);
  std::uint64_t total = 0;
  for (const auto& [replica, count] : counts.given) total += count.get<std::uint64_t>();
  co_return total;
}

Task<Json> end_everywhere(Directory& directory, std::string account) {
  const cluster::Answers answers = co_await insist_on_all(directory, end_service, account);
  Json ended = Json::object();
  for (const auto& [replica, part] : answers.given) ended.update(part);
  co_return ended;
}

Task<Json> reopen_everywhere(Directory& directory, std::string account, Timestamp since) {
  const Json request = {{"account", account}, {"since", in_ms(since)}};
  co_return (co_await insist_on_all(directory, reopen_service, request)).items();
}

Task<> transfer_durably(Registry& registry, std::string from, std::string to) {
  registry.transfer(from, to);
  co_await registry.host().records.flush();
}

Task<> transfer_everywhere(Directory& directory, std::string from, std::string to) {
  co_await insist_on_all(directory, transfer_service, {{"from", from}, {"to", to}});
}

void offer_holdings(Directory& directory) {
  cluster::Peers& peers = directory.peers();
  Registry& registry = directory.registry();
  peers.offer_answer(use_service, [&](const Json& /*request*/) {
    Json uses = Json::object();
    for (const std::string& name : directory.roster().names())
      uses[name] = use_here(registry, name);
    return uses;
  });
  peers.offer_answer(live_service, [&](const std::string& account) {
    return registry.host().records.count_live(account);
  });
  peers.offer_task(end_service, std::bind_front(end_here, std::ref(registry)));
  peers.offer_task(reopen_service, std::bind_front(reopen_here, std::ref(registry)));
  peers.offer_task(transfer_service, std::bind_front(transfer_here, std::ref(registry)));
}

}  // namespace sandkeep::accounts
