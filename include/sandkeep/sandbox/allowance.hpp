#pragma once

#include "sandkeep/sandbox/host.hpp"

namespace sandkeep::sandbox {

/// Holds each account to `max_sandboxes`, counting those on all replicas.
///
/// A replica counts its own claim before it asks the others for their counts. So of two that claim
/// at once, at least one sees the other, and the limit is never passed.
class Allowance {
 public:
  /// A place for one sandbox. Keep it until that is live in the records.
  using Claim = Turnstile::Turn;

  explicit Allowance(Host& host);

  /// Throws if the account may have no more live sandboxes.
  Task<Claim> claim(std::string account);

 private:
  struct Use {
    Turnstile claims;
    /// What each other replica last said, which stands while it cannot be reached.
    std::map<config::Ordinal, std::uint64_t> elsewhere;
  };

  Host& host_;
  std::map<std::string, Use> accounts_;
};

}  // namespace sandkeep::sandbox
