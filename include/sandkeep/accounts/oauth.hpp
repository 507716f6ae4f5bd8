#pragma once

#include <memory>
#include <string>

#include "sandkeep/accounts/issuer.hpp"
#include "sandkeep/accounts/ledger.hpp"
#include "sandkeep/base/error.hpp"

namespace sandkeep::accounts {

/// A good token that lacks a scope, which its client can mend by asking for more.
class TooFewScopes : public Error {
 public:
  using Error::Error;
};

/// Turns an issuer's access tokens into accounts.
class OAuthGate {
 public:
  OAuthGate(Roster& roster, Ledger& ledger) : roster_(roster), ledger_(ledger) {}

  /// Throws as `Directory::identify` does. `resource` is the audience, unless `settings` name one.
  Task<std::string> account_of(std::string token, config::OAuth settings, std::string resource);

 private:
  Roster& roster_;
  Ledger& ledger_;
  std::shared_ptr<Issuer> issuer_;
};

}  // namespace sandkeep::accounts
