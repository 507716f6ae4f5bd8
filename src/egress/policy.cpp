#include "sandkeep/egress/policy.hpp"

#include <utility>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::egress {

Network parse_network(std::string_view name) {
  for (const Network network : {Network::none, Network::trusted, Network::full}) {
    if (name == name_of(network)) return network;
  }
  fail(ErrorCode::invalid, "'{}' is not a network policy: use none, trusted or full",
       abbreviate(name));
}

std::string_view name_of(Network network) {
  switch (network) {
    case Network::none:
      return "none";
    case Network::trusted:
      return "trusted";
    case Network::full:
      return "full";
  }
  std::unreachable();
}

}  // namespace sandkeep::egress
