#include "sandkeep/backup/store.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/memory_file.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/rclone.hpp"

namespace sandkeep::backup {

Store::Store(const config::Config& config) : upstream_(config.upstream) {
  if (!config.backup) return;
  bucket_ = config.backup->bucket;
  bucket_->url += fmt::format("/{}", config.cluster.replica);
}

std::string Store::address() const {
  return bucket_ ? bucket_->address() : "";
}

std::string Store::remote(const std::string& name) const {
  return bucket_ ? sandbox::rclone_remote(bucket_->url) + name : "";
}

void Store::request(std::vector<std::string> words, std::map<int, int> streams) const {
  if (!bucket_) fail(ErrorCode::unavailable, "the daemon was started without [backup]");
  // A stream cannot begin again, so only single requests are repeated.
  words.insert(words.end(), {"--s3-no-check-bucket", "--retries=1", "--low-level-retries=2"});
  // Each round begins with a listing, which so tells soon of a server that does not answer.
  words.emplace_back(words.front() == "lsf" ? "--timeout=8s" : "--timeout=1m");
  try {
    sandbox::run_rclone(*bucket_, upstream_, words, std::chrono::hours(24), std::move(streams));
  } catch (const Error& error) {
    fail(ErrorCode::unavailable, "{} cannot be used: {}", address(), error.what());
  }
}

std::set<std::string> Store::list(const std::string& folder) const {
  const Fd output = memory_file();
  request({"lsf", "--files-only", remote(folder + "/")}, {{STDOUT_FILENO, output.get()}});
  const std::string lines = read_all(rewound(output));
  std::set<std::string> names;
  for (const std::string_view name : split(lines, '\n')) {
    names.insert(fmt::format("{}/{}", folder, name));
  }
  return names;
}

void Store::put(const std::string& name, const Fd& source, std::uint64_t bytes) const {
  // An object has at most 10,000 chunks, and those under way are held in memory.
  const std::uint64_t chunk_mib = 8 + (bytes / mib / 8000);
  request({"rcat", fmt::format("--s3-chunk-size={}M", chunk_mib), remote(name)},
          {{STDIN_FILENO, source.get()}});
}

void Store::get(const std::string& name, const Fd& target) const {
  get_all({name}, target);
}

void Store::get_all(const std::vector<std::string>& names, const Fd& target) const {
  const Fd list = memory_file(join(names, "\n"));
  request({"cat", "--files-from-raw=-", "--no-traverse", remote("")},
          {{STDIN_FILENO, list.get()}, {STDOUT_FILENO, target.get()}});
}

void Store::remove(const std::vector<std::string>& names) const {
  const Fd list = memory_file(join(names, "\n"));
  request({"delete", "--files-from-raw=-", "--no-traverse", remote("")},
          {{STDIN_FILENO, list.get()}});
}

}  // namespace sandkeep::backup
