#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "sandkeep/mcp/revision.hpp"

namespace sandkeep::web {

/// The sessions of the handshake revisions. An ID carries all there is to one, its revision and a
/// digest of its account, so sessions take no memory and outlive the daemon. An ID grants nothing,
/// and so needs no signature: it only tells apart the clients of one account.
class McpSessions {
 public:
  static std::string open(const std::string& account, mcp::Revision revision);
  /// Nothing if the session is not this account's, or has ended.
  [[nodiscard]] std::optional<mcp::Revision> find(const std::string& account,
                                                  std::string_view id) const;
  void end(const std::string& account, std::string id);

 private:
  /// The last few of each account.
  std::map<std::string, std::deque<std::string>> ended_;
};

}  // namespace sandkeep::web
