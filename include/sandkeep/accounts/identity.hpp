#pragma once

#include <string>
#include <string_view>

#include "sandkeep/base/json.hpp"

namespace sandkeep::accounts {

/// Who calls.
struct Identity {
  std::string account;
  /// What proved it: "socket", "oauth", "link", or the ID of a token.
  std::string via;
};
SANDKEEP_JSON(Identity, account, via)

inline constexpr const char* via_socket = "socket";
inline constexpr const char* via_oauth = "oauth";
inline constexpr const char* via_link = "link";

/// Throws unless `name` is printable ASCII with no space, and could not be taken for a pattern or
/// an option.
void require_account_name(std::string_view name);

}  // namespace sandkeep::accounts
