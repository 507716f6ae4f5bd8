#include "sandkeep/web/quotas.hpp"

namespace sandkeep::web {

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
