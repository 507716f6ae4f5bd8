#include "sandkeep/web/mcp_sessions.hpp"

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

std::string session_id(std::string_view account, std::string_view revision,
                       std::string_view nonce) {
  const std::string digest = sha256(fmt::format("{}.{}.{}", revision, nonce, account));
  return fmt::format("{}.{}.{}", revision, nonce, to_hex(digest.substr(0, 8)));
}

}  // namespace

std::string McpSessions::open(const std::string& account, mcp::Revision revision) {
  return session_id(account, revision, random_token(26));
}

std::optional<mcp::Revision> McpSessions::find(const std::string& account,
                                               std::string_view id) const {
  const std::vector<std::string_view> parts = split(id, '.');
  if (parts.size() != 3 || parts[1].size() > 26 || id != session_id(account, parts[0], parts[1])) {
    return std::nullopt;
  }
  const auto ended = ended_.find(account);
  if (ended != ended_.end() && std::ranges::count(ended->second, id) > 0) return std::nullopt;
  return mcp::find_handshake_revision(parts[0]);
}

void McpSessions::end(const std::string& account, std::string id) {
  constexpr std::size_t max_remembered = 128;
  std::deque<std::string>& ended = ended_[account];
  if (ended.size() == max_remembered) ended.pop_front();
  ended.push_back(std::move(id));
}

}  // namespace sandkeep::web
