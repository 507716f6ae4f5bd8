#include "sandkeep/sandbox/allowance.hpp"

#include "sandkeep/cluster/peers.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr const char* count_service = "count sandboxes";

}  // namespace

Allowance::Allowance(Host& host) : host_(host) {
  host.peers.offer_answer(count_service, [this](const std::string& account) {
    const bool claiming = accounts_.contains(account) && accounts_.at(account).claims.occupied();
    return host_.records.count_live(account) + (claiming ? 1 : 0);
  });
}

Task<Allowance::Claim> Allowance::claim(std::string account) {
  Use& use = accounts_[account];
  Claim claim = co_await use.claims.enter();
  const cluster::Answers counts = co_await host_.peers.ask_others(count_service, account);
  for (const auto& [replica, count] : counts.given) use.elsewhere[replica] = count;

  std::uint64_t live = host_.records.count_live(account);
  for (const cluster::Ordinal replica : host_.peers.ordinals()) live += use.elsewhere[replica];
  const std::uint64_t most = host_.config.current()->max_sandboxes;
  if (live < most) co_return claim;
  fail(ErrorCode::unavailable,
       "This account has reached its limit of {} sandboxes (max_sandboxes). Go on in this chat's "
       "sandbox, or ask the user which one to end; `status` lists them.",
       most);
}

}  // namespace sandkeep::sandbox
