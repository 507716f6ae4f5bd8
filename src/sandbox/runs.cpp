#include "sandkeep/sandbox/runs.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::sandbox {
namespace {

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// The real folder of the child `name`, if that is a run.
std::optional<fs::path> resolve_run(const fs::path& root, const std::string& name,
                                    const config::Config& config) {
  std::error_code error;
  const fs::path real_root = fs::canonical(root, error);
  fs::path folder = fs::canonical(root / name, error);
  const bool printable = std::ranges::none_of(name, [](unsigned char byte) { return byte < ' '; });
  if (error || !printable || name.starts_with('.') || !fs::is_directory(folder, error))
    return std::nullopt;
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

}  // namespace

std::map<std::string, fs::path> list_runs(const config::Config& config,
                                          const std::string& account) {
  std::map<std::string, fs::path> runs;
  for (const config::RunFolder& root : config.runs) {
    const Fd folder(::open(root.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder || !root.audience.includes(account)) continue;
    for (const std::string& name : list_folder(folder)) {
      for (std::size_t rank = 0; const fs::path& run : runs_named(config, account, name)) {
        runs.emplace(++rank == 1 ? name : fmt::format("{}@{}", name, rank), run);
      }
    }
  }
  return runs;
}

Run find_run(const config::Config& config, const std::string& account, std::string_view name) {
  if (name.starts_with("/runs/")) name.remove_prefix(std::string_view("/runs/").size());
  if (name.ends_with('/')) name.remove_suffix(1);
  if (name.empty() || name == ".." || name.find_first_of({"/\0", 2}) != std::string_view::npos) {
    fail(ErrorCode::invalid,
         "`{}` is not a run's name: a run is named, never given as a path. mount_run without `run` "
         "lists them.",
         abbreviate(name));
  }
  Run run{.name = std::string(name)};
  if (const auto folders = runs_named(config, account, run.name); !folders.empty()) {
    run.folder = folders.front();
  } else if (const auto all = list_runs(config, account); all.contains(run.name)) {
    run.folder = all.at(run.name);
  } else {
    fail(ErrorCode::not_found,
         "There is no run `{}` (hidden folders, and links out of a run folder, are not runs). "
         "mount_run without `run` lists them; the user adds more with `sandkeep runs add FOLDER`.",
         abbreviate(name));
  }
  return run;
}

}  // namespace sandkeep::sandbox
