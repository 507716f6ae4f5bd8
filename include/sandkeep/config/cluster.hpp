#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "sandkeep/config/secret_source.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::config {

/// A replica's number, from 0.
using Ordinal = std::uint32_t;

inline constexpr Ordinal max_replicas = 256;

/// The daemons that act as one service. A single machine is replica 0, and lists none.
struct Cluster {
  /// Where each is reached, by ordinal. While the list is being shortened, it may lack this one.
  std::vector<egress::Endpoint> replicas;
  /// This daemon.
  Ordinal replica = 0;
  egress::Endpoint listen{"0.0.0.0", 8421};
  SecretSource key;
  /// Those that take no new sandboxes.
  std::set<Ordinal> closed;

  [[nodiscard]] bool enabled() const { return !replicas.empty(); }
};

Cluster read_cluster(TableReader& top);
/// For `Upstream::private_networks`.
std::vector<std::string> read_private_networks(TableReader& top);

}  // namespace sandkeep::config
