#include "sandkeep/sandbox/fair_shares.hpp"

namespace sandkeep::sandbox {
namespace {

/// Any job counts, since one that gets little time cannot be told from one that wants none.
bool wants_time(const Sandbox& sandbox, Timestamp now) {
  return sandbox.busy() || !sandbox.usage().jobs.empty() ||
         now - sandbox.record().last_used_at < std::chrono::seconds(3);
}

struct Claim {
  std::string id;
  std::string account;
  container::Resources resources;
};

}  // namespace

Task<> keep_shares_fair(const Host& host,
                        const std::map<std::string, std::shared_ptr<Sandbox>>& sandboxes) {
  const std::optional<container::Cgroups>& cgroups = host.runtime.cgroups();
  for (bool divided = false; cgroups;) {
    co_await sleep_for(Duration(500));
    std::vector<Claim> claims;
    std::map<std::string, unsigned> at_work;
    for (const auto& [id, sandbox] : sandboxes) {
      const SandboxRecord& record = sandbox->record();
      if (record.power != Power::awake || record.details.resources.cpu_reservation > 0) continue;
      claims.push_back({id, record.account, record.details.resources});
      if (wants_time(*sandbox, host.now())) ++at_work[record.account];
    }
    const bool contended = at_work.size() > 1;
    if (!std::exchange(divided, contended) && !contended) continue;
    co_await failure_of(off_loop([&] {
      for (const Claim& claim : claims) {
        const unsigned parts = contended ? std::max(at_work[claim.account], 1U) : 1;
        cgroups->weigh(claim.id, claim.resources, parts);
      }
    }));
  }
}

}  // namespace sandkeep::sandbox
