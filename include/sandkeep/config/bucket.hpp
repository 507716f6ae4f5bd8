#pragma once

#include <map>
#include <string>

#include "sandkeep/base/files.hpp"
#include "sandkeep/config/secret_source.hpp"
#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::config {

inline constexpr std::string_view bucket_scheme = "s3://";

/// A place in an S3 bucket, and how to reach it.
struct Bucket {
  /// `s3://BUCKET` or `s3://BUCKET/PREFIX`, with no final slash.
  std::string url;
  /// `http[s]://HOST[:PORT]`; empty for Amazon's own.
  std::string endpoint;
  std::string region = "us-east-1";
  fs::path ca_file;
  /// By their names in the configuration. A public bucket has none.
  std::map<std::string, SecretSource> keys;

  /// Where requests go, as far as the choice of a proxy depends on it.
  [[nodiscard]] egress::Endpoint server() const;
  /// Names the place, or its child `folder`, apart from those on any other server.
  [[nodiscard]] std::string address(std::string_view folder = {}) const;
};

Bucket read_bucket(TableReader& table);

}  // namespace sandkeep::config
