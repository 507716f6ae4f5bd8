#include "sandkeep/sandbox/runs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <future>

#include <climits>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/rclone.hpp"

namespace sandkeep::sandbox {
namespace {

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

bool can_name_a_run(const std::string& name) {
  const auto is_unfit = [](unsigned char byte) { return byte < ' ' || byte == '/'; };
  return !name.empty() && name.size() <= NAME_MAX && !name.starts_with('.') &&
         std::ranges::none_of(name, is_unfit);
}

/// The real folder of the child `name`, if that is a run.
std::optional<fs::path> resolve_run(const fs::path& root, const std::string& name,
                                    const config::Config& config) {
  std::error_code error;
  const fs::path real_root = fs::canonical(root, error);
  fs::path folder = fs::canonical(root / name, error);
  if (error || !can_name_a_run(name) || !fs::is_directory(folder, error)) return std::nullopt;
  // Whoever can write a link in a run folder must not gain the rest of the host by it.
  if (folder == real_root || !is_within(folder, real_root)) return std::nullopt;
  const fs::path state = fs::weakly_canonical(config.state_dir, error);
  if (is_within(state, folder) || is_within(folder, state)) return std::nullopt;
  return folder;
}

std::vector<fs::path> runs_named(const config::Config& config, const std::string& account,
                                 const std::string& name) {
  std::vector<fs::path> folders;
  for (const config::RunFolder& root : config.runs) {
    if (!root.audience.includes(account)) continue;
    const std::optional<fs::path> folder = resolve_run(root.path, name, config);
    if (folder && std::ranges::count(folders, *folder) == 0) folders.push_back(*folder);
  }
  return folders;
}

void add_run(RunList& list, const std::string& name, const std::string& source) {
  for (int rank = 1;; ++rank) {
    const std::string ranked = rank == 1 ? name : fmt::format("{}@{}", name, rank);
    if (list.runs.try_emplace(ranked, source).first->second == source) return;
  }
}

RunList list_folder_runs(const config::Config& config, const std::string& account) {
  RunList list;
  for (const config::RunFolder& root : config.runs) {
    const Fd folder(::open(root.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder || !root.audience.includes(account)) continue;
    for (const std::string& name : list_folder(folder)) {
      for (const fs::path& run : runs_named(config, account, name)) add_run(list, name, run);
    }
  }
  return list;
}

void add_bucket_runs(RunList& list, const config::Bucket& bucket,
                     std::future<std::vector<std::string>> listing) {
  try {
    for (const std::string& name : listing.get()) {
      if (can_name_a_run(name)) add_run(list, name, bucket.address(name));
    }
  } catch (const Error& error) {
    list.problems.push_back(fmt::format("{}.", error.what()));
  }
}

/// Asks the buckets side by side, or, if one run is `wanted`, in turn and no further than need be.
RunList gather_runs(const config::Config& config, const std::string& account,
                    const std::string& wanted = {}) {
  std::vector<std::pair<const config::Bucket*, std::future<std::vector<std::string>>>> listings;
  for (const auto& [bucket, audience] : config.buckets) {
    if (!audience.includes(account)) continue;
    listings.emplace_back(&bucket,
                          std::async(wanted.empty() ? std::launch::async : std::launch::deferred,
                                     list_bucket, std::cref(bucket), std::cref(config.upstream)));
  }
  RunList list = list_folder_runs(config, account);
  for (auto& [bucket, listing] : listings) {
    if (!list.runs.contains(wanted)) add_bucket_runs(list, *bucket, std::move(listing));
  }
  return list;
}

}  // namespace

RunList list_runs(const config::Config& config, const std::string& account) {
  return gather_runs(config, account);
}

std::string run_name_in(std::string_view given) {
  if (given.starts_with("/runs/")) given.remove_prefix(std::string_view("/runs/").size());
  if (given.ends_with('/')) given.remove_suffix(1);
  if (given.empty() || given == ".." || given.find_first_of({"/\0", 2}) != std::string_view::npos) {
    fail(ErrorCode::invalid,
         "`{}` is not a run's name: a run is named, never given as a path. mount_run without `run` "
         "lists them.",
         abbreviate(given));
  }
  return std::string(given);
}

Run find_run(const config::Config& config, const std::string& account, const std::string& name) {
  if (const auto folders = runs_named(config, account, name); !folders.empty()) {
    return {name, folders.front()};
  }
  const RunList list = gather_runs(config, account, name);
  if (list.runs.contains(name)) return {name, list.runs.at(name)};
  if (!list.problems.empty()) {
    fail(ErrorCode::unavailable,
         "The run `{}` was not found, but may be in a bucket that is failing. {} mount_run without "
         "`run` lists the others.",
         abbreviate(name), join(list.problems, " "));
  }
  fail(ErrorCode::not_found,
       "There is no run `{}` (hidden folders, and links out of a run folder, are not runs). "
       "mount_run without `run` lists them; the user adds more with `sandkeep runs add FOLDER`.",
       abbreviate(name));
}

void require_on_offer(const config::Config& config, const std::string& account,
                      const fs::path& folder) {
  open_path(folder, O_PATH);
  const auto offers = [&](const config::RunFolder& root) {
    std::error_code gone;
    const fs::path real_root = fs::canonical(root.path, gone);
    return !gone && root.audience.includes(account) && is_within(folder, real_root);
  };
  if (std::ranges::none_of(config.runs, offers)) {
    fail(ErrorCode::denied, "the configuration no longer offers it to this account");
  }
}

bool is_in_bucket(std::string_view source) {
  return source.starts_with(config::bucket_scheme);
}

BucketRun locate_bucket_run(const config::Config& config, const std::string& account,
                            const std::string& source) {
  for (const auto& [bucket, audience] : config.buckets) {
    const std::size_t frame = bucket.address().size() + 1;
    if (!audience.includes(account) || source.size() <= frame) continue;
    const std::string folder = source.substr(bucket.url.size() + 1, source.size() - frame);
    if (can_name_a_run(folder) && bucket.address(folder) == source) return {bucket, folder};
  }
  fail(ErrorCode::not_found, "{} is no longer offered to this account", source);
}

}  // namespace sandkeep::sandbox
