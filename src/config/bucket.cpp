#include "sandkeep/config/bucket.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {
namespace {

bool is_s3_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  });
}

bool is_bucket_url(std::string_view url) {
  if (!url.starts_with(bucket_scheme)) return false;
  url.remove_prefix(bucket_scheme.size());
  const auto is_dots = [](std::string_view part) { return part == "." || part == ".."; };
  return is_s3_word(url.substr(0, url.find('/'))) && !url.contains("//") &&
         std::ranges::none_of(split(url, '/'), is_dots) &&
         std::ranges::none_of(url, [](unsigned char byte) { return byte < ' '; });
}

void read_without_final_slash(TableReader& table, const std::string& key, std::string& target) {
  table.read(key, target);
  if (target.ends_with('/')) target.pop_back();
}

}  // namespace

egress::Endpoint Bucket::server() const {
  if (endpoint.empty()) return {fmt::format("s3.{}.amazonaws.com", region), egress::https_port};
  const bool tls = endpoint.starts_with("https://");
  if (tls || endpoint.starts_with("http://")) {
    if (const auto authority = egress::parse_authority(endpoint.substr(endpoint.find("//") + 2))) {
      return {authority->host,
              authority->port.value_or(tls ? egress::https_port : egress::http_port)};
    }
  }
  fail(ErrorCode::invalid, "must be https://HOST[:PORT] or http://HOST[:PORT]");
}

std::string Bucket::address(std::string_view folder) const {
  return fmt::format("{}{}{}{}{}", url, folder.empty() ? "" : "/", folder,
                     endpoint.empty() ? "" : " at ", endpoint);
}

Bucket read_bucket(TableReader& table) {
  Bucket bucket;
  read_without_final_slash(table, "url", bucket.url);
  if (!is_bucket_url(bucket.url)) table.refuse("url", "must be s3://BUCKET or s3://BUCKET/PREFIX");
  table.read("region", bucket.region);
  if (!is_s3_word(bucket.region)) table.refuse("region", "must be a name such as eu-west-1");
  read_without_final_slash(table, "endpoint", bucket.endpoint);
  table.verify("endpoint", [&] { std::ignore = bucket.server(); });
  table.read("ca_file", bucket.ca_file);

  for (const char* key : {"access_key_id", "secret_access_key", "session_token"}) {
    if (table.has(key)) bucket.keys[key] = read_secret_source(table, key);
  }
  for (const char* key : {"access_key_id", "secret_access_key"}) {
    if (!bucket.keys.empty() && !table.has(key)) table.refuse(key, "is missing");
  }
  return bucket;
}

}  // namespace sandkeep::config
