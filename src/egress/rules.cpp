#include "sandkeep/egress/rules.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"

namespace sandkeep::egress {

Rules::Rules(const Policy& policy, std::vector<HostPattern> well_known, std::string setting)
    : network_(policy.network),
      listed_(parse_host_patterns(policy.listed)),
      well_known_(std::move(well_known)),
      setting_(std::move(setting)) {}

bool Rules::lists(const Endpoint& endpoint) const {
  return network_ != Network::none && is_listed(listed_, endpoint);
}

void Rules::check_name(const Endpoint& endpoint) const {
  if (network_ == Network::none) refuse(endpoint, "this sandbox has no network");
  if (network_ == Network::trusted && !lists(endpoint) && !is_listed(well_known_, endpoint)) {
    refuse(endpoint, "it is not an allowed host");
  }
}

void Rules::check_address(const Endpoint& endpoint, const Address& address,
                          std::span<const Address> own) const {
  check_name(endpoint);
  const Address reached = unmapped(address);
  if (lists(endpoint) || lists({.host = reached.to_string(), .port = endpoint.port})) return;
  if (const AddressKind kind = classify(reached); kind != AddressKind::global) {
    refuse(endpoint, fmt::format("it has the {} address {}", describe(kind), reached.to_string()));
  }
  if (std::ranges::find(own, reached) != own.end()) {
    refuse(endpoint, "it is the server that runs this sandbox");
  }
}

void Rules::refuse(const Endpoint& endpoint, std::string_view reason) const {
  const std::string remedy =
      network_ == Network::none
          ? "a sandbox keeps its policy, so use a new one with a wider `network`"
          : fmt::format("the operator can add it to {}", setting_);
  fail(ErrorCode::invalid, "The network policy `{}` refused {} because {}; {}.", name_of(network_),
       endpoint.text(), reason, remedy);
}

}  // namespace sandkeep::egress
