// A request's `subject` is the account, or the ID of the token, that it is about.

#include "sandkeep/accounts/management.hpp"
#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

Task<Frame> token_create(Request& request) {
  const std::string token = co_await request.directory.create_token(
      request["subject"], {request["label"], Duration(request["lifetime_ms"])});
  const std::string id = accounts::Tokens::id_of(token);
  request.action.subject += " " + id;
  co_return Frame{{{"id", id}, {"account", request["subject"]}, {"token", token}}};
}

Task<Frame> token_ls(Request& request) {
  co_return Frame{request.directory.tokens().list()};
}

Task<Frame> token_revoke(Request& request) {
  const std::string account = request.directory.tokens().revoke(request["subject"]);
  co_await request.directory.store().secure();
  co_return Frame{{{"id", request["subject"]}, {"account", account}}};
}

Task<Frame> account_ls(Request& request) {
  co_return Frame{accounts::list_accounts(request.directory)};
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
  co_return Frame{co_await off_loop([&] { return request.directory.audit_log().read(query); })};
}

}  // namespace

const Operation* find_account_operation(const std::string& name) {
  static const std::map<std::string, Operation> operations{{"token create", {token_create}},
                                                           {"token ls", {token_ls}},
                                                           {"token revoke", {token_revoke}},
                                                           {"account ls", {account_ls}},
                                                           {"account remove", {account_remove}},
                                                           {"account restore", {account_restore}},
                                                           {"account renew", {account_renew}},
                                                           {"account unbind", {account_unbind}},
                                                           {"audit", {audit_read}}};
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : &found->second;
}

}  // namespace sandkeep::transport
