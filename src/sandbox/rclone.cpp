#include "sandkeep/sandbox/rclone.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/memory_file.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::sandbox {
namespace {

using config::Bucket;

constexpr Duration listing_patience = std::chrono::seconds(20);

std::string proxy_url_for(const Bucket& bucket, const egress::Upstream& upstream) {
  const bool plain = bucket.endpoint.starts_with("http://");
  const egress::UpstreamServer* proxy = upstream.server_for(
      bucket.server(), plain ? egress::Traffic::plain_http : egress::Traffic::tunnel);
  if (proxy == nullptr) return {};
  std::string login;
  if (const auto words = split(proxy->authorization, ' '); !words.empty()) {
    login = percent_encode(decode_base64(words.back()), ":") + "@";
  }
  return "http://" + login + egress::Endpoint{proxy->host, proxy->port}.text();
}

std::vector<std::string> rclone_environment(const Bucket& bucket,
                                            const egress::Upstream& upstream) {
  const std::string proxy = proxy_url_for(bucket, upstream);
  std::vector<std::string> entries{
      "HOME=/nonexistent", "RCLONE_CONFIG=/dev/null",
      // Without keys a bucket is public: the host's own cloud identity is never looked up.
      "RCLONE_S3_ENV_AUTH=false", "AWS_EC2_METADATA_DISABLED=true",
      fmt::format("RCLONE_S3_PROVIDER={}", bucket.endpoint.empty() ? "AWS" : "Other"),
      "RCLONE_S3_ENDPOINT=" + bucket.endpoint, "RCLONE_S3_REGION=" + bucket.region,
      "HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy};
  for (const auto& [key, source] : bucket.keys) {
    std::string name = key;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    entries.push_back(fmt::format("RCLONE_S3_{}={}", name, source.read()));
  }
  return entries;
}

/// Its descriptor `authorities` must have `authorities_of(bucket)`.
Command rclone_command(const Bucket& bucket, const egress::Upstream& upstream,
                       const std::vector<std::string>& words, int authorities = STDIN_FILENO) {
  const std::optional<fs::path> rclone = find_program("rclone");
  if (!rclone) fail(ErrorCode::not_found, "rclone is not installed: sudo apt-get install rclone");
  std::vector<std::string> arguments{"setpriv", "--no-new-privs"};
  if (!container::is_rootless()) {
    // Not the other helpers' ID, under which they could read its environment.
    const std::string id = std::to_string(container::helper_id() + 1);
    arguments.insert(arguments.end(), {"--reuid", id, "--regid", id, "--clear-groups"});
  }
  // A modification time other than the server's would cost a request for each file.
  arguments.insert(arguments.end(), {*rclone, "--use-server-modtime", "--contimeout=4s"});
  if (!bucket.ca_file.empty())
    arguments.push_back(fmt::format("--ca-cert=/dev/fd/{}", authorities));
  arguments.insert(arguments.end(), words.begin(), words.end());
  return {std::move(arguments), rclone_environment(bucket, upstream), "/"};
}

std::string authorities_of(const Bucket& bucket) {
  return bucket.ca_file.empty() ? "" : read_file(bucket.ca_file);
}

/// A server's answer may quote the keys, so only known phrases are passed on.
std::string explain_rclone_failure(const Bucket& bucket, const Finished& finished) {
  const auto says = [&](std::initializer_list<const char*> phrases) {
    const auto* found = std::ranges::find_if(
        phrases, [&](const char* phrase) { return finished.errors.contains(phrase); });
    return found == phrases.end() ? nullptr : *found;
  };
  if (says({"NoSuchBucket", "directory not found"}) != nullptr) return "there is no such bucket";
  if (const char* code = says({"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken",
                               "InvalidToken", "AccessDenied", "Forbidden"})) {
    return fmt::format("{} ({})",
                       bucket.keys.empty() ? "it needs keys" : "the server refuses its keys", code);
  }
  if (says({"RequestTimeTooSkewed"}) != nullptr) return "this host's clock is wrong";
  if (says({"AuthorizationHeaderMalformed", "PermanentRedirect", "BucketRegionError"}) != nullptr) {
    return "it is not in the region " + bucket.region;
  }
  if (says({"x509", "--ca-cert"}) != nullptr) {
    return "the server's certificate is not trusted (see ca_file)";
  }
  if (const char* cause = says({"connection refused", "no such host", "timeout", "unreachable",
                                "no route to host", "connection reset", "send request failed"})) {
    return fmt::format("the server cannot be reached ({})", cause);
  }
  if (finished.errors.starts_with("setpriv")) return abbreviate(finished.errors, 200);
  return fmt::format("the server does not answer as S3 does (rclone's exit code is {})",
                     finished.exit_code);
}

}  // namespace

std::string rclone_remote(std::string_view url) {
  // The final slash spares rclone a request to learn whether it is a file.
  return fmt::format(":s3:{}/", url.substr(config::bucket_scheme.size()));
}

std::string run_rclone(const Bucket& bucket, const egress::Upstream& upstream,
                       const std::vector<std::string>& words, Duration patience,
                       std::map<int, int> streams) {
  constexpr int after_streams = STDERR_FILENO + 1;
  const Fd authorities = memory_file(authorities_of(bucket));
  Command command = rclone_command(bucket, upstream, words, after_streams);
  command.descriptors = std::move(streams);
  command.descriptors[after_streams] = authorities.get();
  Finished finished;
  try {
    finished = run(command, patience);
  } catch (const Error& error) {
    if (!std::string_view(error.what()).contains("did not finish")) throw;
    fail(ErrorCode::unavailable, "it takes over {} to answer", format_duration(patience));
  }
  if (finished.exit_code != 0) {
    fail(ErrorCode::unavailable, "{}", explain_rclone_failure(bucket, finished));
  }
  return std::move(finished.output);
}

std::vector<std::string> list_bucket(const Bucket& bucket, const egress::Upstream& upstream) try {
  const std::string output =
      run_rclone(bucket, upstream,
                 {"lsf", "--dirs-only", "--dir-slash=false", "--timeout=4s", "--retries=1",
                  "--low-level-retries=0", rclone_remote(bucket.url)},
                 listing_patience);
  const std::vector<std::string_view> lines = split(output, '\n');
  return {lines.begin(), lines.end()};
} catch (const Error& error) {
  fail(ErrorCode::unavailable, "{} cannot be read: {}", bucket.address(), error.what());
}

container::FuseMount serve_bucket(const Bucket& bucket, const std::string& folder,
                                  const egress::Upstream& upstream) {
  if (const std::string problem = container::fuse_problem(); !problem.empty()) {
    fail(ErrorCode::denied,
         "{} cannot be mounted, since {}; `sandkeep doctor` on the server says how to mend that",
         bucket.address(folder), problem);
  }
  const auto root_of = [](container::IdKind kind) { return container::id_map(kind)[0].outside; };
  // Tables and zipped arrays are read at random offsets, so requests start small and grow only
  // while reading is sequential. The timeouts make a read fail when the server stops answering.
  const Command command = rclone_command(
      bucket, upstream,
      {"mount", "--read-only", "--vfs-read-chunk-size=1M", "--vfs-read-chunk-size-limit=64M",
       "--buffer-size=0", "--no-checksum", "--dir-cache-time=30s", "--poll-interval=0",
       "--timeout=10s", "--low-level-retries=1", "--umask=022",
       fmt::format("--uid={}", root_of(container::IdKind::user)),
       fmt::format("--gid={}", root_of(container::IdKind::group)),
       rclone_remote(bucket.url + "/" + folder)});
  return container::start_fuse_server(command, authorities_of(bucket));
}

}  // namespace sandkeep::sandbox
