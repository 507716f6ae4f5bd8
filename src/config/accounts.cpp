#include "sandkeep/config/accounts.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/secure_url.hpp"
#include "sandkeep/config/table_reader.hpp"
#include "sandkeep/config/tool_list.hpp"

namespace sandkeep::config {
namespace {

constexpr std::size_t max_configured_tokens = 16;

using NameList = std::vector<std::string>;
using PermissionKind = std::optional<NameList> Permissions::*;

const NameList& permitted(const Accounts& accounts, const std::string& account,
                          PermissionKind kind) {
  static const NameList all{"*"};
  for (const std::string& name : {account, all.front()}) {
    const auto found = accounts.permissions.find(name);
    if (found != accounts.permissions.end() && found->second.*kind) return *(found->second.*kind);
  }
  return all;
}

void require_permitted(const NameList& names, std::string_view kind, std::string_view name) {
  if (is_listed(names, name)) return;
  fail(ErrorCode::denied, "This account may not use the {} `{}`. It may use {}.", kind,
       abbreviate(name), names.empty() ? "none" : join(names, ", "));
}

Permissions read_permissions(TableReader& table) {
  ToolList tools;
  NameList environments;
  read_tool_list(table, tools);
  table.read("environments", environments);
  return {table.has("tools") ? std::optional(tools.names) : std::nullopt,
          table.has("environments") ? std::optional(environments) : std::nullopt};
}

OAuth read_oauth(TableReader& table) {
  OAuth oauth;
  table.read("issuer", oauth.issuer);
  table.read("audience", oauth.audience);
  table.read("scopes", oauth.scopes);
  table.read("account_claim", oauth.account_claim);
  table.read("account_prefix", oauth.account_prefix);
  table.read("accounts", oauth.accounts);
  table.read("ca_file", oauth.ca_file);
  table.read("key_refresh", oauth.key_refresh);

  if (oauth.issuer.empty()) table.refuse("issuer", "is missing");
  table.verify("issuer", [&] { SecureUrl::parse(oauth.issuer); });
  if (oauth.issuer.contains('?')) table.refuse("issuer", "must have no query");
  const auto is_scope = [](const std::string& scope) {
    return !scope.empty() && std::ranges::all_of(scope, [](char c) {
      return c > ' ' && c <= '~' && c != '"' && c != '\\';
    });
  };
  if (!std::ranges::all_of(oauth.scopes, is_scope)) {
    table.refuse("scopes", "a scope is one word of ASCII, with no quote or backslash");
  }
  if (oauth.account_claim.empty()) table.refuse("account_claim", "must not be empty");
  return oauth;
}

}  // namespace

bool Accounts::may_use_tool(const std::string& account, std::string_view name) const {
  return is_listed(permitted(*this, account, &Permissions::tools), name);
}

bool Accounts::may_use_environment(const std::string& account, std::string_view name) const {
  return is_listed(permitted(*this, account, &Permissions::environments), name);
}

void Accounts::require_tool(const std::string& account, std::string_view name) const {
  require_permitted(permitted(*this, account, &Permissions::tools), "tool", name);
}

void Accounts::require_environment(const std::string& account, std::string_view name) const {
  require_permitted(permitted(*this, account, &Permissions::environments), "environment", name);
}

Accounts read_accounts(TableReader& top) {
  Accounts accounts;
  top.read_named("accounts", [&](const std::string& name, TableReader& table) {
    accounts.permissions[name] = read_permissions(table);
    if (!table.has("token")) return;
    if (name == "*") table.refuse("token", "must belong to one account");
    // Each is read at every request.
    if (accounts.tokens.size() == max_configured_tokens) {
      table.refuse("token", fmt::format("is past the limit of {}; `sandkeep token create` has none",
                                        max_configured_tokens));
    }
    accounts.tokens[name] = read_secret_source(table, "token");
  });
  top.read_table("oauth", [&](TableReader& table) { accounts.oauth = read_oauth(table); });
  top.read("socket_group", accounts.socket_group);
  top.read_size("audit_limit", accounts.audit_limit);
  if (accounts.audit_limit < 64 * kib) top.refuse("audit_limit", "must be at least 64KiB");
  return accounts;
}

}  // namespace sandkeep::config
