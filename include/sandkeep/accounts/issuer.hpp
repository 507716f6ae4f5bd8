#pragma once

#include <memory>
#include <string>

#include "sandkeep/accounts/jwt.hpp"
#include "sandkeep/base/async.hpp"
#include "sandkeep/config/accounts.hpp"

namespace sandkeep::accounts {

/// An OAuth authorization server, known by the keys that it publishes. They are fetched again when
/// they grow old or a token names a new one, by one request at a time and at most once a second.
/// Whoever awaits a method holds a shared_ptr to it.
class Issuer : public std::enable_shared_from_this<Issuer> {
 public:
  explicit Issuer(config::OAuth settings) : settings_(std::move(settings)) {}

  [[nodiscard]] const config::OAuth& settings() const { return settings_; }

  /// Throws `invalid` unless the issuer signed `token`, or `unavailable` if that cannot be told.
  Task<> verify(const Jwt& token);

 private:
  static Task<> renew_keys(std::shared_ptr<Issuer> self);
  Task<KeySet> fetch_keys();
  [[nodiscard]] Task<Json> discover(Deadline deadline) const;

  config::OAuth settings_;
  KeySet keys_;
  Deadline fresh_until_;
  Deadline next_fetch_at_;
  bool fetching_ = false;
  std::uint64_t fetches_ = 0;
  /// Why the last fetch failed; empty if it did not.
  std::string problem_;
  Condition fetched_;
};

}  // namespace sandkeep::accounts
