#include "sandkeep/container/images.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {
namespace {

constexpr int description_version = 1;
constexpr const char* description_file = "image.json";
constexpr const char* users_folder = ".users";
constexpr std::size_t max_name_length = 64;

std::vector<std::string> entries_of(const fs::path& folder) {
  if (!fs::exists(folder)) return {};
  return list_folder(open_path(folder, O_RDONLY));
}

}  // namespace

SANDKEEP_JSON(ImageInfo, package_hosts, environment, size, built_at)

void verify_image_name(const std::string& name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= max_name_length && std::ranges::all_of(name, allowed) &&
      std::isalnum(name.front()) != 0) {
    return;
  }
  fail(ErrorCode::invalid,
       "`{}` cannot name an image. Give --name up to {} letters, digits, dots, dashes and "
       "underscores, starting with a letter or digit.",
       abbreviate(name), max_name_length);
}

std::optional<std::string> Images::find(const std::string& name) const {
  std::error_code absent;
  std::string build = fs::read_symlink(folder_ / name, absent);
  if (absent || !fs::exists(folder_ / build / "rootfs")) return std::nullopt;
  return build;
}

std::string Images::require(const std::string& name) const {
  const std::optional<std::string> build = find(name);
  if (!build) {
    fail(ErrorCode::not_found,
         "There is no {} image in {}. The user must run `sandkeep image build{}`.", name,
         folder_.native(), name == default_image ? "" : " RECIPE --name " + name);
  }
  return *build;
}

fs::path Images::root_of(const std::string& build) const {
  fs::path root = folder_ / build / "rootfs";
  if (!fs::exists(root)) {
    fail(ErrorCode::not_found, "this sandbox's image is missing from {}", root.native());
  }
  return root;
}

ImageInfo Images::describe(const std::string& build) const {
  const fs::path file = folder_ / build / description_file;
  if (!fs::exists(file)) return {};
  const Json description = parse_json(read_file(file));
  if (description.value("version", 0) != description_version) {
    fail(ErrorCode::invalid, "{} is from a later release of sandkeep", file.native());
  }
  return description;
}

std::vector<Build> Images::list() const {
  std::vector<Build> builds;
  for (const std::string& entry : entries_of(folder_)) {
    if (entry.starts_with('.') || fs::is_symlink(folder_ / entry)) continue;
    if (!fs::exists(folder_ / entry / "rootfs")) continue;
    const std::string name = entry.substr(0, entry.rfind('-'));
    builds.push_back({.id = entry, .name = name, .current = find(name) == entry});
  }
  return builds;
}

void Images::note_user(const fs::path& state_dir) const {
  std::error_code noted_or_read_only;
  const fs::path users = folder_ / users_folder;
  fs::create_directory(users, noted_or_read_only);
  fs::create_directory_symlink(state_dir, users / fmt::format("{:016x}", fs::hash_value(state_dir)),
                               noted_or_read_only);
}

std::vector<fs::path> Images::users() const {
  std::vector<fs::path> state_dirs;
  for (const std::string& entry : entries_of(folder_ / users_folder)) {
    state_dirs.push_back(fs::read_symlink(folder_ / users_folder / entry));
  }
  return state_dirs;
}

Fd Images::lock() const {
  fs::create_directories(drafts());
  Fd folder = open_path(drafts(), O_RDONLY);
  check(::flock(folder.get(), LOCK_EX), "lock", folder_.native());
  return folder;
}

std::string Images::publish(const std::string& name, const fs::path& draft,
                            const ImageInfo& info) const {
  std::string build = fmt::format("{}-{}", name, random_token(8));
  Json description = info;
  description["version"] = description_version;
  write_file(draft / description_file, dump_json(description, 2));
  // An image has set-user-ID programs, which must stay out of other users' reach as they age.
  fs::permissions(draft, fs::perms::owner_all);
  flush_file_system(folder_);

  const Fd locked = lock();
  const fs::path link = drafts() / build;
  fs::create_directory_symlink(build, link);
  fs::rename(draft, folder_ / build);
  fs::rename(link, folder_ / name);
  flush_file_system(folder_);
  return build;
}

void Images::withdraw(const Build& build) const {
  if (build.current) fs::remove(folder_ / build.name);
  fs::rename(folder_ / build.id, drafts() / build.id);
}

}  // namespace sandkeep::container
