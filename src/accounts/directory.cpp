#include "sandkeep/accounts/directory.hpp"

#include "sandkeep/accounts/configured_tokens.hpp"
#include "sandkeep/accounts/handouts.hpp"
#include "sandkeep/base/installation.hpp"

namespace sandkeep::accounts {

Directory::Directory(sandbox::Registry& registry)
    : registry_(registry),
      store_(config()->state_dir / "records/accounts.db"),
      audit_log_(config()->state_dir / "records/audit.log", config()->accounts.audit_limit) {
  roster_.enrol(local_account());
  adopt_handouts(config()->state_dir);
}

Task<Identity> Directory::identify(std::string token) {
  const std::shared_ptr<const config::Config> current = config();
  if (std::optional<Identity> holder = redeem_configured_token(current->accounts, token)) {
    roster_.enrol(holder->account);
    co_return std::move(*holder);
  }
  if (!Tokens::resembles(token)) {
    if (std::optional<config::OAuth> settings = current->accounts.oauth) {
      co_return Identity{
          co_await oauth_.account_of(std::move(token), std::move(*settings), resource()),
          via_oauth};
    }
  }
  std::optional<Identity> holder = tokens_.redeem(token);
  if (!holder) fail(ErrorCode::invalid, "the token is unknown, expired or revoked");
  co_return std::move(*holder);
}

Task<std::string> Directory::create_token(std::string account, TokenWishes wishes) {
  if (account != local_account()) require_account_name(account);
  std::string token;
  store_.transaction([&] {
    roster_.enrol(account);
    token = tokens_.create(account, wishes);
  });
  co_await store_.secure();
  co_return token;
}

void Directory::require(const Identity& who, std::string_view tool) {
  roster_.enrol(who.account);
  if ((Tokens::resembles(who.via) && !tokens_.in_force(who.via)) ||
      (came_by_configured_token(who) && holds_withdrawn_token(config()->accounts, who))) {
    fail(ErrorCode::denied, "The token has expired or been revoked.");
  }
  if (!tool.empty()) config()->accounts.require_tool(who.account, tool);
}

Task<> Directory::await_files(Identity who, std::string id) {
  if (!registry_.host().copies) co_return;
  co_await registry_.await_files(who.account, id, deadline_in(config()->inline_wait));
}

void Directory::audit(const Identity& who, const Deed& deed) {
  audit_log_.record(who, deed);
}

void Directory::audit(const Identity& who, const Action& action, std::string outcome) {
  Deed deed{.action = action.name, .subject = action.subject, .outcome = std::move(outcome)};
  try {
    // What is not one of the account's IDs may be anything, even a secret in the wrong field.
    if (!action.sandbox.empty()) deed.sandbox = registry_.find(who.account, action.sandbox)->id();
  } catch (const Error&) {
    deed.sandbox.clear();
  }
  audit(who, deed);
}

}  // namespace sandkeep::accounts
