#pragma once

#include <list>
#include <memory>

#include "sandkeep/sandbox/machine.hpp"

namespace sandkeep::sandbox {

/// Containers that are started ahead of need, with Python and pandas loaded: one for each
/// environment in use. Each is started from nothing, as any other, so it shares no memory or random
/// state. It has no record and no owner until it is taken.
class Spares {
 public:
  explicit Spares(Host& host) : host_(host) {}

  /// Starts one like this in a moment, in place of any older one of its environment.
  void keep_ready(const Details& details, guest::NamedValues secrets);
  /// If there is a spare that is just what `details` describe, returns its ID and puts its own
  /// random values in `details`.
  Task<std::optional<std::string>> take(Details& details, guest::NamedValues secrets);
  Task<> drop_all();

  [[nodiscard]] std::uint64_t memory_claim() const { return spares_.size() * memory_each; }

  static constexpr std::uint64_t memory_each = 96 * mib;

 private:
  struct Spare;

  Task<bool> warm_up(std::shared_ptr<Spare> spare, guest::NamedValues secrets);
  void drop(const std::shared_ptr<Spare>& spare);
  Task<> dismantle(std::shared_ptr<Spare> spare);

  Host& host_;
  /// Oldest first.
  std::list<std::shared_ptr<Spare>> spares_;
  Turnstile dismantling_;
};

}  // namespace sandkeep::sandbox
