#pragma once

#include <optional>
#include <string>

#include "sandkeep/accounts/roster.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::accounts {

enum class Direction : std::uint8_t { download, upload };

/// The start of the URL's path for links of that direction.
std::string route_of(Direction direction);

/// Leave to fetch one file, or to write it once.
struct Link {
  Direction direction = Direction::download;
  std::string sandbox;
  /// Absolute and normal.
  fs::path path;
  Timestamp expires_at;
  std::string account;
};

/// A link is `ROUTE/SANDBOX.EXPIRY.SIGNATURE/PATH`, signed with a key of its account's. So it needs
/// no record until it is spent, and dies with that key.
class Links {
 public:
  Links(Store& store, Roster& roster, sandbox::Records& records)
      : store_(store), roster_(roster), records_(records) {}

  /// The path of its URL.
  Task<std::string> sign(Link link);
  /// Reads what follows the route, decoded. Nothing unless it was signed here; it may have expired.
  std::optional<Link> verify(Direction direction, std::string_view text);

  bool is_spent(const Link& link);
  void spend(const Link& link);
  /// Undoes `spend`, for an upload that left nothing.
  void refund(const Link& link);

 private:
  /// What follows the route, before it is escaped. Empty if the account is gone.
  std::string signed_text(const Link& link);

  Store& store_;
  Roster& roster_;
  sandbox::Records& records_;
};

}  // namespace sandkeep::accounts
