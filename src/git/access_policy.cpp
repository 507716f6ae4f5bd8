#include "sandkeep/git/access_policy.hpp"

#include <algorithm>
#include <array>
#include <iterator>

namespace sandkeep::git {
namespace {

constexpr std::array public_forges{
    "bitbucket.org",   "codeberg.org",   "dev.azure.com",      "gist.github.com",
    "git.code.sf.net", "git.kernel.org", "git.sr.ht",          "gitee.com",
    "github.com",      "gitlab.com",     "*.googlesource.com", "salsa.debian.org",
    "www.github.com",
};

egress::Rules rules_of(const CloneRequest& request, Scheme scheme) {
  egress::Policy policy = request.policy;
  policy.listed.insert(policy.listed.end(), request.hosts.begin(), request.hosts.end());
  if (scheme == Scheme::http) {
    return egress::Rules(policy, {}, "[git] hosts, though a public forge needs only https");
  }
  std::vector<egress::HostPattern> forges;
  std::ranges::transform(public_forges, std::back_inserter(forges), egress::HostPattern::parse);
  return egress::Rules(policy, std::move(forges), "[git] hosts");
}

}  // namespace

AccessPolicy::AccessPolicy(const CloneRequest& request)
    : https_rules_(rules_of(request, Scheme::https)), http_rules_(rules_of(request, Scheme::http)) {
  for (const Credential& credential : request.credentials) {
    credentials_.emplace_back(egress::HostPattern::parse(credential.host), credential);
  }
}

const egress::Rules& AccessPolicy::rules_for(Scheme scheme) const {
  return scheme == Scheme::https ? https_rules_ : http_rules_;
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
