#include "sandkeep/accounts/oauth.hpp"

#include "sandkeep/accounts/identity.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/config/config.hpp"

namespace sandkeep::accounts {
namespace {

std::string claimed_account(const Jwt& token, const config::OAuth& settings) {
  for (const std::string& name : {std::string("sub"), settings.account_claim}) {
    if (token.claim(name).empty()) fail(ErrorCode::invalid, "the token has no `{}` claim", name);
  }
  const Json verified = token.claims.value("email_verified", Json(true));
  if (settings.account_claim == "email" && verified != true && verified != "true") {
    fail(ErrorCode::denied, "The issuer has not verified this email address.");
  }
  std::string account = settings.account_prefix + token.claim(settings.account_claim);
  require_account_name(account);
  if (account == local_account() || !config::Audience{settings.accounts}.includes(account)) {
    fail(ErrorCode::denied, "The account {} may not sign in by OAuth.", account);
  }
  return account;
}

}  // namespace

Task<std::string> OAuthGate::account_of(std::string token, config::OAuth settings,
                                        std::string resource) {
  const Jwt jwt = Jwt::parse(std::move(token));
  // Before the signature, so that what is not meant for us sends nobody to the issuer.
  jwt.require_addressed(settings.issuer, settings.audience.empty() ? resource : settings.audience,
                        timestamp_now());
  if (!issuer_ || issuer_->settings() != settings) issuer_ = std::make_shared<Issuer>(settings);
  const std::shared_ptr<Issuer> issuer = issuer_;
  co_await issuer->verify(jwt);
  for (const std::string& scope : settings.scopes) {
    if (jwt.has_scope(scope)) continue;
    throw TooFewScopes(ErrorCode::denied, "the token lacks the scope " + scope);
  }

  // A name may be chosen, changed or handed on at the issuer. A subject may not.
  Account account = roster_.enrol(claimed_account(jwt, settings));
  const std::string subject = settings.issuer + ' ' + jwt.claim("sub");
  if (account.subject.empty()) account.subject = co_await ledger_.bind(account.name, subject);
  if (account.subject != subject) {
    fail(ErrorCode::denied,
         "The account {} belongs to another user or issuer. If this is the same person, the "
         "operator can run `sandkeep account unbind`.",
         account.name);
  }
  co_return std::move(account.name);
}

}  // namespace sandkeep::accounts
