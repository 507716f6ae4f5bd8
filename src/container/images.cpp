#include "sandkeep/container/images.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::container {
namespace {

constexpr int description_version = 1;
constexpr const char* description_file = "image.json";
constexpr const char* users_folder = ".users";

}  // namespace

SANDKEEP_JSON(ImageInfo, package_hosts, environment)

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
         "There is no {} image in {}. The user must run `sandkeep image build`.", name,
         folder_.native());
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

void Images::note_user(const fs::path& state_dir) const {
  std::error_code noted_or_read_only;
  const fs::path users = folder_ / users_folder;
  fs::create_directory(users, noted_or_read_only);
  fs::create_directory_symlink(state_dir, users / fmt::format("{:016x}", fs::hash_value(state_dir)),
                               noted_or_read_only);
}

std::string Images::build_default() const {
  std::string build = fmt::format("{}-{}", default_image, random_token(8));
  fs::create_directories(folder_ / build);
  // An image has set-user-ID programs, which must stay out of other users' reach as they age.
  fs::permissions(folder_ / build, fs::perms::owner_all);
  const int exit_code = wait_for_exit(
      spawn({.arguments = {support_folder() / "build-image", folder_ / build / "rootfs"},
             .descriptors = {{1, STDERR_FILENO}, {2, STDERR_FILENO}},
             .own_session = false}));
  if (exit_code != 0) {
    ::rmdir((folder_ / build).c_str());
    fail(ErrorCode::failed, "the image could not be built; the reason is above");
  }
  flush_file_system(folder_);
  const fs::path link = folder_ / (build + ".link");
  fs::create_directory_symlink(build, link);
  fs::rename(link, folder_ / default_image);
  return build;
}

}  // namespace sandkeep::container
