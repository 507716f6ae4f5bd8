#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/process.hpp"
#include "sandkeep/guest/packages.hpp"
#include "sandkeep/guest/process_context.hpp"
#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

PackagePlaces own_package_places(const Fd& root) {
  const NamedValues variables = prepared_context().variables;
  const auto chosen = variables.find("SANDKEEP_PYTHON");
  return find_package_places(root, chosen == variables.end()
                                       ? environment_variable("PATH")
                                       : fs::path(chosen->second).parent_path().native());
}

}  // namespace

std::int64_t PackageWatch::changed_at() {
  if (watched_.empty()) {
    const PackagePlaces places = own_package_places(open_path("/", O_PATH));
    for (const fs::path& folder : places.site_folders) watched_.push_back({folder});
    for (const fs::path& folder : places.conda_records) watched_.push_back({folder});
    watched_.push_back({places.dpkg_status});
  }
  for (Watched& place : watched_) {
    struct stat facts{};
    const bool exists = ::stat(place.path.c_str(), &facts) == 0;
    const bool vanished = std::exchange(place.existed, exists) && !exists;
    const std::int64_t time = vanished
                                  ? timestamp_now().time_since_epoch().count()
                                  : facts.st_ctim.tv_sec * 1000 + facts.st_ctim.tv_nsec / 1'000'000;
    changed_at_ = std::max(changed_at_, time);
  }
  return changed_at_;
}

std::vector<Package> PackageWatch::read() {
  const Fd root = open_path("/", O_PATH);
  std::vector<Package> packages = read_packages(root, own_package_places(root));
  for (Package& package : packages) package.source = masked(std::move(package.source));
  return packages;
}

}  // namespace sandkeep::guest
