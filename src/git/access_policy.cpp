#include "sandkeep/git/access_policy.hpp"

#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/egress/address_rule.hpp"

namespace sandkeep::git {
namespace {

constexpr std::array public_forges{
    "bitbucket.org",   "codeberg.org",   "dev.azure.com",      "gist.github.com",
    "git.code.sf.net", "git.kernel.org", "git.sr.ht",          "gitee.com",
    "github.com",      "gitlab.com",     "*.googlesource.com", "salsa.debian.org",
    "www.github.com",
};

}  // namespace

AccessPolicy::AccessPolicy(const CloneRequest& request)
    : listed_(egress::parse_host_patterns(request.hosts)) {
  for (const char* forge : public_forges) {
    forges_.push_back(egress::HostPattern::parse(forge));
  }
  for (const Credential& credential : request.credentials) {
    credentials_.emplace_back(egress::HostPattern::parse(credential.host), credential);
  }
}

void AccessPolicy::check_origin(const Origin& origin) const {
  if (egress::is_listed(listed_, origin.endpoint)) return;
  if (!egress::is_listed(forges_, origin.endpoint)) {
    fail(ErrorCode::invalid,
         "{} is not a public forge or a configured git host. The operator can add it to the "
         "[git] hosts setting.",
         origin.endpoint.text());
  }
  if (origin.scheme == Scheme::http) {
    fail(ErrorCode::invalid,
         "Plain http to {} needs an entry in the [git] hosts setting. Use https.",
         origin.endpoint.text());
  }
}

void AccessPolicy::check_address(const Origin& origin,
                                 const boost::asio::ip::address& address) const {
  if (!egress::may_connect(origin.endpoint, address, listed_)) {
    fail(ErrorCode::invalid,
         "{} resolves to the {} address {}. If that is intended, the operator can add the host "
         "to the [git] hosts setting.",
         origin.endpoint.text(), egress::describe(egress::classify(address)), address.to_string());
  }
}

const Credential* AccessPolicy::credential_for(const Origin& origin) const {
  for (const auto& [pattern, credential] : credentials_) {
    // The model chooses the scheme, and must not be able to have a token sent in the clear.
    const bool scheme_allowed = origin.scheme == Scheme::https || pattern.names_port();
    if (scheme_allowed && pattern.matches(origin.endpoint)) return &credential;
  }
  return nullptr;
}

}  // namespace sandkeep::git
