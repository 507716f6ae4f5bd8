#include "sandkeep/web/quotas.hpp"

#include <algorithm>
#include <cmath>

namespace sandkeep::web {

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

bool Pool::Share::take(std::uint64_t amount) {
  const auto held = pool_.held_.find(holder_);
  const std::uint64_t before = held == pool_.held_.end() ? 0 : held->second;
  if (before + amount > pool_.most_for_one() || pool_.used_ + amount > pool_.capacity_)
    return false;
  if (amount > 0) pool_.held_[holder_] += amount;
  pool_.used_ += amount;
  amount_ += amount;
  return true;
}

Pool::Share::~Share() {
  if (amount_ == 0) return;
  pool_.used_ -= amount_;
  const auto held = pool_.held_.find(holder_);
  held->second -= amount_;
  if (held->second == 0) pool_.held_.erase(held);
}

}  // namespace sandkeep::web
