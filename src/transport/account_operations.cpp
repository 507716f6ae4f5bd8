// A request's `subject` is the account, or the ID of the token, that it is about.

#include "sandkeep/accounts/management.hpp"
#include "sandkeep/transport/membership.hpp"
#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

constexpr const char* audit_service = "read audit log";

Task<Frame> token_create(Request& request) {
  const std::string token = co_await request.directory.create_token(
      request["subject"], {request["label"], Duration(request["lifetime_ms"])});
  const std::string id = accounts::Tokens::id_of(token);
  request.action.subject += " " + id;
  request.warn(co_await request.directory.ledger().spread());
  co_return Frame{{{"id", id}, {"account", request["subject"]}, {"token", token}}};
}

Task<Frame> token_ls(Request& request) {
  co_return Frame{request.directory.tokens().list()};
}

Task<Frame> token_revoke(Request& request) {
  const std::string account = request.directory.tokens().revoke(request["subject"]);
  co_await request.directory.store().secure();
  request.warn(co_await request.directory.ledger().spread());
  co_return Frame{{{"id", request["subject"]}, {"account", account}}};
}

Task<Frame> account_ls(Request& request) {
  const cluster::Answers use = co_await accounts::survey_use(request.directory);
  request.warn(use.gap());
  co_return Frame{accounts::list_accounts(request.directory, use)};
}

Task<Frame> replicas_ls(Request& request) {
  return describe_replicas(request.directory);
}

Task<Frame> account_remove(Request& request) {
  const Json ended = co_await accounts::remove_account(request.directory, request["subject"],
                                                       request["confirmed"]);
  co_return Frame{{{"ended", ended}}};
}

Task<Frame> account_restore(Request& request) {
  const Json ids = co_await accounts::restore_account(request.directory, request["subject"]);
  co_return Frame{{{"restored", ids}}};
}

Task<Frame> account_renew(Request& request) {
  const std::string former =
      co_await accounts::renew_account(request.directory, request["subject"]);
  co_return Frame{{{"former", former}}};
}

Task<Frame> account_unbind(Request& request) {
  co_await accounts::unbind_account(request.directory, request["subject"]);
  co_return Frame{};
}

Task<Frame> audit_read(Request& request) {
  const accounts::AuditQuery query = request.frame.body;
  const cluster::Answers logs =
      co_await request.directory.peers().ask_all(audit_service, query, never);
  request.warn(logs.gap());
  Json entries = logs.items();
  if (logs.given.size() > 1) {
    std::ranges::reverse(entries.get_ref<Json::array_t&>());
    entries =
        cluster::latest_of(std::move(entries), "time", static_cast<std::int64_t>(query.limit));
    std::ranges::reverse(entries.get_ref<Json::array_t&>());
  }
  co_return Frame{std::move(entries)};
}

Task<Json> read_own_audit_log(accounts::Directory& directory, accounts::AuditQuery query) {
  co_return co_await off_loop([&] { return directory.audit_log().read(query); });
}

}  // namespace

void offer_audit_log(accounts::Directory& directory) {
  directory.peers().offer_task(audit_service,
                               std::bind_front(read_own_audit_log, std::ref(directory)));
}

const Operation* find_account_operation(const std::string& name) {
  static const std::map<std::string, Operation> operations{
      {"token create", {token_create}},     {"token ls", {token_ls}},
      {"token revoke", {token_revoke}},     {"account ls", {account_ls}},
      {"account remove", {account_remove}}, {"account restore", {account_restore}},
      {"account renew", {account_renew}},   {"account unbind", {account_unbind}},
      {"replicas", {replicas_ls}},          {"audit", {audit_read}}};
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : &found->second;
}

}  // namespace sandkeep::transport
