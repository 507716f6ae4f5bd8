#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/base/json.hpp"

namespace sandkeep::egress {

/// Ordered: each allows all that those before it do.
enum class Network : std::uint8_t {
  none,     ///< Nothing, whatever is listed.
  trusted,  ///< What is listed.
  full,     ///< That, and any public address but the host's own.
};
// An unknown name reads as the first.
NLOHMANN_JSON_SERIALIZE_ENUM(Network, {{Network::none, "none"},
                                       {Network::trusted, "trusted"},
                                       {Network::full, "full"}})

/// Throws Error, naming the choices.
Network parse_network(std::string_view name);
std::string_view name_of(Network network);

/// What a sandbox may reach. `Rules` applies it.
struct Policy {
  Network network = Network::none;
  /// Host patterns. These hosts may resolve to any address, since a company's mirrors are private.
  std::vector<std::string> listed;

  bool operator==(const Policy&) const = default;
};
SANDKEEP_JSON(Policy, network, listed)

}  // namespace sandkeep::egress
