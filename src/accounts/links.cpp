#include "sandkeep/accounts/links.hpp"

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

constexpr std::size_t signature_bytes = 16;

/// All that a signature covers. Only the path may hold a space, and it comes last.
std::string terms_of(const Link& link) {
  return fmt::format("1 {} {} {} {}", route_of(link.direction), link.sandbox,
                     in_ms(link.expires_at), link.path.native());
}

}  // namespace

std::string route_of(Direction direction) {
  return direction == Direction::download ? "/files/" : "/uploads/";
}

std::string Links::signed_text(const Link& link) {
  const std::optional<Account> account = roster_.find(link.account);
  if (!account || account->removed_at) return {};
  const std::string signature = hmac_sha256(account->link_key, terms_of(link));
  return fmt::format("{}.{}.{}{}", link.sandbox, in_ms(link.expires_at),
                     to_hex(signature.substr(0, signature_bytes)), link.path.native());
}

Task<std::string> Links::sign(Link link) {
  roster_.enrol(link.account);
  const std::string text = signed_text(link);
  co_await store_.secure();  // The key may be new.
  co_return route_of(link.direction) + percent_encode(text, "/");
}

std::optional<Link> Links::verify(Direction direction, std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::vector<std::string_view> fields = split(text.substr(0, slash), '.');
  if (slash == std::string_view::npos || fields.size() != 3) return std::nullopt;
  const std::optional<sandbox::SandboxRecord> record = records_.find(std::string(fields[0]));
  if (!record) return std::nullopt;
  Link link{.direction = direction,
            .sandbox = record->id,
            .path = text.substr(slash),
            .expires_at = Timestamp(Duration(leading_number(fields[1]))),
            .account = record->account};
  if (!equal_in_constant_time(text, signed_text(link))) return std::nullopt;
  return link;
}

bool Links::is_spent(const Link& link) {
  return store_.integer("SELECT 1 FROM spent_links WHERE terms = ?", {terms_of(link)}) != 0;
}

void Links::spend(const Link& link) {
  // The day is for a clock that is set back.
  store_.execute("DELETE FROM spent_links WHERE expires_at < ?",
                 {in_ms(timestamp_now() - std::chrono::days(1))});
  store_.execute("INSERT INTO spent_links VALUES (?, ?)", {terms_of(link), in_ms(link.expires_at)});
}

void Links::refund(const Link& link) {
  store_.execute("DELETE FROM spent_links WHERE terms = ?", {terms_of(link)});
}

}  // namespace sandkeep::accounts
