#include "sandkeep/config/cluster.hpp"

#include <algorithm>

#include <boost/asio/ip/host_name.hpp>

#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"
#include "sandkeep/egress/address_rule.hpp"
#include "sandkeep/egress/proxy_exception.hpp"

namespace sandkeep::config {
namespace {

egress::Endpoint endpoint_in(const TableReader& table, const char* key, const std::string& text) {
  const std::optional<egress::Authority> place = egress::parse_authority(text);
  if (!place || !place->port) {
    table.refuse(key, fmt::format("`{}` is not HOST:PORT", abbreviate(text)));
  }
  return {place->host, *place->port};
}

void read_replicas(TableReader& table, Cluster& cluster) {
  std::vector<std::string> addresses;
  table.read("replicas", addresses);
  if (addresses.empty() || addresses.size() > max_replicas) {
    table.refuse("replicas", fmt::format("must list from 1 to {} addresses", max_replicas));
  }
  for (const std::string& address : addresses) {
    if (std::ranges::count(addresses, address) > 1) {
      table.refuse("replicas", fmt::format("has `{}` twice", abbreviate(address)));
    }
    cluster.replicas.push_back(endpoint_in(table, "replicas", address));
  }
}

Ordinal read_own_ordinal(TableReader& table) {
  if (const std::optional<Ordinal> given = table.read_index("replica", max_replicas)) return *given;
  // As a StatefulSet names its pods.
  const std::string host = boost::asio::ip::host_name();
  const std::string name = host.substr(0, host.find('.'));
  const std::uint64_t number = leading_number(name.substr(name.rfind('-') + 1));
  if (!name.ends_with(fmt::format("-{}", number)) || number >= max_replicas) {
    table.refuse("replica", fmt::format("is missing, and the host name {} does not end in `-` and "
                                        "a number below {}",
                                        name, max_replicas));
  }
  return static_cast<Ordinal>(number);
}

}  // namespace

Cluster read_cluster(TableReader& top) {
  Cluster cluster;
  top.read_table("cluster", [&](TableReader& table) {
    read_replicas(table, cluster);
    cluster.replica = read_own_ordinal(table);
    std::string listen = cluster.listen.text();
    table.read("listen", listen);
    cluster.listen = endpoint_in(table, "listen", listen);
    if (!egress::literal_address(cluster.listen.host)) {
      table.refuse("listen", "must be an IP address and a port, such as 0.0.0.0:8421");
    }
    cluster.key = read_secret_source(table, "key");
    cluster.closed = table.read_indices("closed", max_replicas);
  });
  return cluster;
}

std::vector<std::string> read_private_networks(TableReader& top) {
  std::vector<std::string> networks;
  top.read("private_networks", networks);
  for (const std::string& network : networks) {
    if (network.contains('/') && egress::ProxyException::parse(network)) continue;
    top.refuse("private_networks", R"(must hold CIDR blocks, such as "2001:db8::/56")");
  }
  return networks;
}

}  // namespace sandkeep::config
