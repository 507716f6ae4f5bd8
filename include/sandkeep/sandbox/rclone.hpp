#pragma once

// Buckets are read by rclone, which runs outside every sandbox and with no privilege. It gets the
// keys in its environment, and nothing else of the daemon's. Both functions block.

#include <string>
#include <vector>

#include "sandkeep/config/bucket.hpp"
#include "sandkeep/container/fuse.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::sandbox {

/// The bucket's child folders, without looking into any. Throws an error that names the bucket.
std::vector<std::string> list_bucket(const config::Bucket& bucket,
                                     const egress::Upstream& upstream);

/// Starts serving one child folder. Needs a thread of its own.
container::FuseMount serve_bucket(const config::Bucket& bucket, const std::string& folder,
                                  const egress::Upstream& upstream);

}  // namespace sandkeep::sandbox
