#pragma once
// What is installed in a root file system, read from the package managers' own records. The agent
// reads its sandbox this way and the daemon reads images, so that the two can be compared.

#include <string>
#include <vector>

#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

inline constexpr std::size_t max_packages = 20'000;

/// Where a root's packages are recorded. Any of these may be missing.
struct PackagePlaces {
  /// In the order in which Python searches them.
  std::vector<fs::path> site_folders;
  std::vector<fs::path> conda_records;
  fs::path dpkg_status = "/var/lib/dpkg/status";
};

/// For the first `python3` in the folders of `search_path`, which has the form of PATH.
PackagePlaces find_package_places(const Fd& root, std::string_view search_path);

/// Blocks. No link leads out of `root`.
std::vector<Package> read_packages(const Fd& root, const PackagePlaces& places);

/// The packages of the sandbox that this process is in, as its kernel sees them.
class PackageWatch {
 public:
  /// When they last changed, in milliseconds since 1970. Costs one `stat` for each place.
  std::int64_t changed_at();
  /// For when the kernel's Python may have become another.
  void forget_places() { watched_.clear(); }
  /// Blocks.
  static std::vector<Package> read();

 private:
  struct Watched {
    fs::path path;
    bool existed = false;
  };

  std::vector<Watched> watched_;
  std::int64_t changed_at_ = 0;
};

}  // namespace sandkeep::guest
