#include "sandkeep/base/rate_limit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sandkeep {

std::chrono::seconds RateLimit::wait_for(const std::string& name, double per_second, Deadline now) {
  constexpr double burst_seconds = 10;
  const auto found = debts_.find(name);
  if (found == debts_.end()) return {};
  Debt& debt = found->second;
  const std::chrono::duration<double> passed = now - std::exchange(debt.as_of, now);
  debt.amount = std::max(0.0, debt.amount - passed.count() * per_second);
  const double excess = debt.amount + 1 - burst_seconds * per_second;
  return std::chrono::seconds(excess > 0 ? std::lround(std::ceil(excess / per_second)) : 0);
}

void RateLimit::charge(const std::string& name, double cost, Deadline now) {
  constexpr std::size_t max_names = 10'000;
  // Whoever has this many addresses is not held back by a limit on each.
  if (debts_.size() >= max_names) debts_.clear();
  debts_.try_emplace(name, Debt{.as_of = now}).first->second.amount += cost;
}

}  // namespace sandkeep
