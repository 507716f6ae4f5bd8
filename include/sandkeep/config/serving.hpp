#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/units.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::config {

class TableReader;

/// A web site as browsers tell one from another.
struct Origin {
  bool secure = false;
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::uint16_t default_port() const;
  bool operator==(const Origin&) const = default;
};

/// Reads `http://host` or `https://host:port`, with nothing after it.
std::optional<Origin> parse_origin(std::string_view text);

/// How `sandkeep serve` meets the network.
struct Serving {
  /// With no final slash.
  std::string public_url;
  std::optional<Origin> public_origin;
  Duration link_lifetime = std::chrono::minutes(15);
  std::filesystem::path certificate;
  std::filesystem::path key;
  std::vector<std::string> allowed_hosts;
  std::vector<Origin> allowed_origins;
  std::uint64_t max_connections = 2048;
  Duration client_timeout = std::chrono::seconds(10);
  double requests_per_second = 2000;
  double refusals_per_second = 20;
};

/// Reads its keys from the top of the document.
Serving read_serving(TableReader& top);

}  // namespace sandkeep::config
