#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/units.hpp"
#include "sandkeep/config/secret_source.hpp"

namespace sandkeep::config {

class TableReader;

/// Lists of names, in which "*" stands for all. One that is absent is that of `[accounts."*"]`.
struct Permissions {
  std::optional<std::vector<std::string>> tools;
  std::optional<std::vector<std::string>> environments;
};

/// The authorization server whose tokens are accepted.
struct OAuth {
  std::string issuer;
  /// Empty for the URL of `/mcp`.
  std::string audience;
  /// A token must have all of these.
  std::vector<std::string> scopes;
  std::string account_claim = "sub";
  /// No Unix user's name has a colon, so by default the issuer cannot speak for one.
  std::string account_prefix = "oauth:";
  /// The accounts that may come in this way.
  std::vector<std::string> accounts{"*"};
  fs::path ca_file;
  Duration key_refresh = std::chrono::minutes(10);

  bool operator==(const OAuth&) const = default;
};

/// Who may come in, and what each account may use.
struct Accounts {
  std::map<std::string, Permissions> permissions;
  /// By account.
  std::map<std::string, SecretSource> tokens;
  std::optional<OAuth> oauth;
  /// The Unix group whose members may use a root daemon's socket.
  std::string socket_group;
  std::uint64_t audit_limit = 256 * mib;

  [[nodiscard]] bool may_use_tool(const std::string& account, std::string_view name) const;
  [[nodiscard]] bool may_use_environment(const std::string& account, std::string_view name) const;
  // Both throw `denied`, with what the account may use.
  void require_tool(const std::string& account, std::string_view name) const;
  void require_environment(const std::string& account, std::string_view name) const;
};

/// Reads its keys from the top of the document.
Accounts read_accounts(TableReader& top);

}  // namespace sandkeep::config
