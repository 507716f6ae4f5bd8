// A request's `subject` is the colleague whom it is about.

#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/output_runs.hpp"
#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

constexpr const char* grants_service = "list grants";
constexpr const char* review_service = "review runs";

/// The operator may act for an account that has no command line, as one that comes in over HTTP.
std::string grant_owner(Request& request) {
  std::string owner = request["owner"];
  if (owner.empty() || owner == request.account) return request.account;
  if (request.account != local_account()) {
    fail(ErrorCode::denied, "Only the operator, {}, may act for another account.", local_account());
  }
  return owner;
}

Task<Frame> outputs_grant(Request& request) {
  const auto sandbox =
      request.registry.find(grant_owner(request), request["id"].get<std::string>());
  sandbox->require_tool(request.action.tool);
  const std::string colleague = request["subject"];
  // A grant to a name that is still free would go to whoever takes it first.
  const std::optional<accounts::Account> known = request.directory.roster().find(colleague);
  if (!known || known->removed_at) {
    fail(ErrorCode::not_found, "there is no account {}; it must have a token or have signed in",
         dump_json(abbreviate(colleague)));
  }
  if (colleague == sandbox->record().account) {
    fail(ErrorCode::invalid, "{} owns these outputs, and needs no grant", colleague);
  }
  sandbox::Records& records = request.registry.host().records;
  records.add_grant(sandbox->id(), colleague);
  co_await records.flush();
  co_return Frame{{{"run", sandbox::outputs_run_name(sandbox->id())}, {"account", colleague}}};
}

Task<Frame> outputs_revoke(Request& request) {
  const std::string id =
      request.registry.find(grant_owner(request), request["id"].get<std::string>())->id();
  const std::string colleague = request["subject"];
  sandbox::Records& records = request.registry.host().records;
  if (!records.is_granted(id, colleague)) {
    fail(ErrorCode::not_found, "the outputs of {} are not granted to {}", id,
         dump_json(abbreviate(colleague)));
  }
  records.remove_grant(id, colleague);
  co_await records.flush();

  const cluster::Answers reviews =
      co_await request.directory.peers().ask_all(review_service, colleague, never);
  if (!reviews.missing.empty()) {
    request.warn(
        fmt::format("On {}, which cannot be reached, a sandbox keeps any copy that it has "
                    "mounted until it next wakes.",
                    reviews.name_missing()));
  }
  co_return Frame{{{"run", sandbox::outputs_run_name(id)}, {"account", colleague}}};
}

/// Those that sleep lose a mount as they wake.
Task<Json> review_runs_of(sandbox::Registry& registry, std::string account) {
  for (const std::string& powered : registry.host().records.unsettled()) {
    const auto reader = registry.loaded(powered);
    if (reader && reader->record().account == account) co_await reader->review_runs();
  }
  co_return Json();
}

Task<Frame> outputs_grants(Request& request) {
  const cluster::Answers grants =
      co_await request.directory.peers().ask_all(grants_service, grant_owner(request));
  request.warn(grants.gap());
  co_return Frame{grants.items()};
}

Json list_own_grants(sandbox::Records& records, const std::string& account) {
  Json grants = Json::array();
  for (const sandbox::Grant& grant : records.grants_of(account)) {
    grants.push_back({{"run", sandbox::outputs_run_name(grant.sandbox)},
                      {"owner", grant.owner},
                      {"account", grant.account}});
  }
  return grants;
}

}  // namespace

void offer_grants(sandbox::Registry& registry) {
  sandbox::Host& host = registry.host();
  host.peers.offer_answer(grants_service, std::bind_front(list_own_grants, std::ref(host.records)));
  host.peers.offer_task(review_service, std::bind_front(review_runs_of, std::ref(registry)));
}

const Operation* find_grant_operation(const std::string& name) {
  static const std::map<std::string, Operation> operations{
      {"runs grant", {outputs_grant, "share_file"}},
      {"runs revoke", {outputs_revoke, "status"}},
      {"runs grants", {outputs_grants, "status"}}};
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : &found->second;
}

}  // namespace sandkeep::transport
