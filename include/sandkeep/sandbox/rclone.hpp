#pragma once

// Buckets are reached by rclone, which runs outside every sandbox and with no privilege. It gets
// the keys in its environment, and nothing else of the daemon's. All of this blocks.

#include <string>
#include <vector>

#include "sandkeep/config/bucket.hpp"
#include "sandkeep/container/fuse.hpp"
#include "sandkeep/egress/upstream.hpp"

namespace sandkeep::sandbox {

/// How rclone names the folder at `url`.
std::string rclone_remote(std::string_view url);

/// Returns its output, unless `streams` has a descriptor for that. Throws the bare reason.
std::string run_rclone(const config::Bucket& bucket, const egress::Upstream& upstream,
                       const std::vector<std::string>& words, Duration patience,
                       std::map<int, int> streams = {});

/// The bucket's child folders, without looking into any. Throws an error that names the bucket.
std::vector<std::string> list_bucket(const config::Bucket& bucket,
                                     const egress::Upstream& upstream);

/// Starts serving one child folder. Needs a thread of its own.
container::FuseMount serve_bucket(const config::Bucket& bucket, const std::string& folder,
                                  const egress::Upstream& upstream);

}  // namespace sandkeep::sandbox
