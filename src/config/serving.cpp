#include "sandkeep/config/serving.hpp"

#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {
namespace {

void read_public_url(TableReader& top, Serving& serving) {
  std::string& url = serving.public_url;
  top.read("public_url", url);
  if (url.empty()) return;
  if (url.ends_with('/')) url.pop_back();
  serving.public_origin = parse_origin(url);
  if (!serving.public_origin) {
    top.refuse("public_url", R"(must be like "https://sandkeep.example.org", with no path)");
  }
}

void read_sites(TableReader& http, Serving& serving) {
  http.read("allowed_hosts", serving.allowed_hosts);
  for (std::string& name : serving.allowed_hosts) {
    const std::optional<std::string> host = egress::canonical_host(name);
    if (!host) http.refuse("allowed_hosts", "must hold host names, with no port");
    name = *host;
  }
  std::vector<std::string> origins;
  http.read("allowed_origins", origins);
  for (const std::string& text : origins) {
    const std::optional<Origin> origin = parse_origin(text);
    if (!origin) http.refuse("allowed_origins", R"(must hold origins like "https://example.org")");
    serving.allowed_origins.push_back(*origin);
  }
}

void read_rate(TableReader& http, const std::string& key, double& rate) {
  http.read(key, rate);
  if (rate < 0.1) http.refuse(key, "must be at least 0.1");
}

void read_http(TableReader& http, Serving& serving) {
  http.read("certificate", serving.certificate);
  http.read("key", serving.key);
  if (serving.certificate.empty() != serving.key.empty()) {
    http.refuse(serving.key.empty() ? "key" : "certificate", "is missing, and TLS needs both");
  }
  read_sites(http, serving);
  http.read_count("max_connections", serving.max_connections);
  if (serving.max_connections < 16 || serving.max_connections > 32'768) {
    http.refuse("max_connections", "must be from 16 to 32768");
  }
  http.read("client_timeout", serving.client_timeout);
  if (serving.client_timeout < Duration(100)) {
    http.refuse("client_timeout", "must be at least 100ms");
  }
  read_rate(http, "requests_per_second", serving.requests_per_second);
  read_rate(http, "refusals_per_second", serving.refusals_per_second);
}

}  // namespace

std::uint16_t Origin::default_port() const {
  return secure ? egress::https_port : egress::http_port;
}

std::optional<Origin> parse_origin(std::string_view text) {
  Origin origin{.secure = text.starts_with("https://")};
  if (!origin.secure && !text.starts_with("http://")) return std::nullopt;
  const auto place = egress::parse_authority(text.substr(text.find('/') + 2));
  if (!place) return std::nullopt;
  origin.host = place->host;
  origin.port = place->port.value_or(origin.default_port());
  return origin;
}

Serving read_serving(TableReader& top) {
  Serving serving;
  read_public_url(top, serving);
  top.read("link_lifetime", serving.link_lifetime);
  top.read_table("http", [&](TableReader& http) { read_http(http, serving); });
  return serving;
}

}  // namespace sandkeep::config
