#pragma once

#include <optional>
#include <string>

#include "sandkeep/accounts/audit.hpp"
#include "sandkeep/accounts/ledger.hpp"
#include "sandkeep/accounts/links.hpp"
#include "sandkeep/accounts/oauth.hpp"
#include "sandkeep/accounts/roster.hpp"
#include "sandkeep/accounts/tokens.hpp"
#include "sandkeep/memory/shared_store.hpp"
#include "sandkeep/sandbox/registry.hpp"

namespace sandkeep::accounts {

/// Something that a caller asks for other than by a tool.
struct Action {
  std::string name;
  /// The tool that does the like, which the account must be allowed. Empty if none is needed.
  std::string tool;
  /// The ID as the caller gave it, if any.
  std::string sandbox;
  std::string subject;
};

/// Who may come in, what each may do, and what each did. A daemon has one.
class Directory {
 public:
  explicit Directory(sandbox::Registry& registry);

  sandbox::Registry& registry() { return registry_; }
  std::shared_ptr<const config::Config> config() { return registry_.host().config.current(); }
  cluster::Peers& peers() { return registry_.host().peers; }
  Store& store() { return store_; }
  Roster& roster() { return roster_; }
  Tokens& tokens() { return tokens_; }
  Ledger& ledger() { return ledger_; }
  Links& links() { return links_; }
  memory::SharedStore& memories() { return memories_; }
  [[nodiscard]] const AuditLog& audit_log() const { return audit_log_; }

  /// Where clients reach the HTTP listener, with no final slash. Empty if there is none.
  [[nodiscard]] const std::string& public_url() const { return public_url_; }
  /// What OAuth calls this server.
  [[nodiscard]] std::string resource() const { return public_url_ + "/mcp"; }
  void set_public_url(std::string url) { public_url_ = std::move(url); }

  /// The holder of a bearer token. Throws `invalid` for a token that proves nothing, `denied` for a
  /// holder who may not come in, and `unavailable` if that cannot be told now.
  Task<Identity> identify(std::string token);
  /// Makes the account if need be. The token is on disk when this returns it.
  Task<std::string> create_token(std::string account, TokenWishes wishes = {});

  /// Throws `denied` if the account has been removed or its token revoked since it was identified,
  /// or if it may not use `tool`.
  void require(const Identity& who, std::string_view tool = {});
  /// Gives a restored sandbox's files as long to arrive as a call may wait.
  Task<> await_files(Identity who, std::string id);
  void audit(const Identity& who, const Deed& deed);
  void audit(const Identity& who, const Action& action, std::string outcome);

  /// Runs `work` if the caller may, and records how that went.
  template <typename Value>
  Task<Value> perform(Identity who, Action action, Task<Value> work) {
    try {
      require(who, action.tool);
      co_await await_files(who, action.sandbox);
      if constexpr (std::is_void_v<Value>) {
        co_await std::move(work);
        audit(who, action, "ok");
      } else {
        Value value = co_await std::move(work);
        audit(who, action, "ok");
        co_return value;
      }
    } catch (const std::exception& failure) {
      audit(who, action, outcome_of(failure));
      throw;
    }
  }

 private:
  sandbox::Registry& registry_;
  Store store_;
  Roster roster_{store_};
  Tokens tokens_{store_};
  Links links_{store_, roster_, registry_.host().records};
  Ledger ledger_{store_, roster_, peers()};
  OAuthGate oauth_{roster_, ledger_};
  memory::SharedStore memories_{config()->state_dir / "records/memories.db", peers()};
  AuditLog audit_log_;
  std::string public_url_;
};

}  // namespace sandkeep::accounts
