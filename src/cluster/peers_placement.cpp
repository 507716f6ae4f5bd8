// Which replica gets a new sandbox.

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/cluster/peers.hpp"

namespace sandkeep::cluster {
namespace {

/// Loads are up to a second old, so the one best replica would get a whole burst. All that have
/// this share of its room take turns.
constexpr double share_of_best_room = 0.75;

}  // namespace

Load Peers::load_of(Ordinal replica) const {
  Load load;
  if (replica == self()) load = {.open = !reception_.closed(), .room = room_()};
  if (others_.contains(replica)) load = others_.at(replica)->load();
  load.open &= replica < settings_.replicas.size() && !settings_.closed.contains(replica);
  return load;
}

/// With each one's room.
std::map<Ordinal, double> Peers::open_replicas() {
  if (!enabled()) return {{self(), 1}};
  follow_configuration();
  std::map<Ordinal, double> open;
  for (const Ordinal replica : ordinals()) {
    if (const Load load = load_of(replica); load.open) open[replica] = load.room;
  }
  if (!open.empty()) return open;
  fail(ErrorCode::unavailable,
       "No sandbox was made: every replica of this server is closed to new ones, or cannot be "
       "reached just now. Try again shortly.");
}

Ordinal Peers::place() {
  std::map<Ordinal, double> open = open_replicas();
  const double best =
      std::ranges::max_element(open, {}, [](const auto& each) { return each.second; })->second;
  std::erase_if(open, [&](const auto& each) { return each.second < share_of_best_room * best; });
  const auto next = open.upper_bound(last_placed_);
  return last_placed_ = (next == open.end() ? open.begin() : next)->first;
}

Ordinal Peers::place_near(Ordinal preferred) {
  return open_replicas().contains(preferred) ? preferred : place();
}

Ordinal Peers::place_by(std::string_view key) {
  // Rendezvous hashing: a replica that comes or goes moves only its own keys.
  return std::ranges::max(keys_of(open_replicas()), {}, [&](Ordinal replica) {
    return sha256(fmt::format("{} {}", replica, key));
  });
}

}  // namespace sandkeep::cluster
