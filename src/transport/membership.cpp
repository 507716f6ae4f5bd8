#include "sandkeep/transport/membership.hpp"

#include <fcntl.h>

#include <cmath>

#include "sandkeep/accounts/holdings.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/output_copy.hpp"
#include "sandkeep/sandbox/output_runs.hpp"
#include "sandkeep/tools/listing.hpp"
#include "sandkeep/tools/resources.hpp"
#include "sandkeep/tools/routing.hpp"
#include "sandkeep/transport/operations.hpp"
#include "sandkeep/transport/service.hpp"

namespace sandkeep::transport {
namespace {

/// Under another number, every sandbox in it would be looked for elsewhere.
void require_own_state(const cluster::Peers& peers, const fs::path& state_dir) {
  for (const std::string& id : list_folder(open_path(state_dir / "outputs", O_RDONLY))) {
    if (peers.is_here(id)) continue;
    fail(ErrorCode::invalid, "this is replica {}, but {} has sandboxes of replica {}, such as {}",
         peers.self(), state_dir.native(), peers.home_of(id), id);
  }
}

}  // namespace

void join_replicas(accounts::Directory& directory) {
  cluster::Peers& peers = directory.peers();
  sandbox::Registry& registry = directory.registry();
  if (peers.enabled()) require_own_state(peers, directory.config()->state_dir);
  sandbox::offer_output_runs(registry.host());
  sandbox::offer_output_files(registry.host());
  accounts::offer_holdings(directory);
  tools::offer_jobs(directory);
  tools::offer_listing(registry);
  tools::offer_resources(registry.host());
  offer_operations(directory);
  offer_grants(registry);
  offer_audit_log(directory);
  peers.join([&registry] { return registry.room(); }, sandbox::log_event);
  directory.ledger().begin(std::bind_front(accounts::transfer_durably, std::ref(registry)));
}

Task<Frame> describe_replicas(accounts::Directory& directory) {
  const cluster::Peers& peers = directory.peers();
  Json rows = Json::array();
  if (!peers.enabled()) co_return Frame{rows};
  const cluster::Answers survey = co_await accounts::survey_use(directory);
  for (const cluster::Ordinal replica : peers.ordinals()) {
    const std::vector<egress::Endpoint>& addresses = peers.settings().replicas;
    Json row = {{"replica", replica},
                {"address", replica < addresses.size() ? Json(addresses[replica].text()) : Json()},
                {"state", "unreachable"}};
    for (const char* unknown : {"room_percent", "sandboxes", "awake", "ended"}) row[unknown] = {};
    if (survey.given.contains(replica)) {
      accounts::Use total;
      for (const Json& use : survey.given.at(replica)) total += use.get<accounts::Use>();
      const cluster::Load load = peers.load_of(replica);
      row.update({{"state", load.open ? "open" : "closed"},
                  {"room_percent", std::lround(100 * load.room)},
                  {"sandboxes", total.sandboxes},
                  {"awake", total.awake},
                  {"ended", total.closed}});
    }
    rows.push_back(std::move(row));
  }
  co_return Frame{std::move(rows)};
}

cluster::Ordinal replica_for_operation(cluster::Peers& peers, const std::string& account,
                                       const std::string& name, const Json& body) {
  if (!peers.enabled()) return peers.self();
  if (name == "tool") return tools::replica_for_call(peers, account, body);
  if (name.starts_with("account ") && name != "account ls") return cluster::keeper;
  const std::string id = body.value("id", "");
  const bool makes_one = name == "create_for_rebuild" || (name == "run" && id == "new");
  return makes_one ? peers.place() : peers.home_of(id);
}

}  // namespace sandkeep::transport
