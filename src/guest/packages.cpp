#include "sandkeep/guest/packages.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "sandkeep/base/text.hpp"

namespace sandkeep::guest {
namespace {

constexpr const char* debian_site_folder = "/usr/lib/python3/dist-packages";

bool is_own_root(const Fd& folder) {
  std::error_code unknown;
  return fs::equivalent(path_of(folder), "/", unknown);
}

/// Empty if it cannot be opened. Links are followed as if `root` were "/".
Fd open_in_root(const Fd& root, const fs::path& path, int flags) {
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
  long fd = -1;
  // A rename anywhere on the host can make the kernel ask for another try.
  for (int tries = 0; tries < 16; ++tries) {
    fd = ::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
    if (fd >= 0 || errno != EAGAIN) break;
  }
  // gVisor has no openat2, and the agent's root needs none.
  if (fd < 0 && errno == ENOSYS && is_own_root(root)) {
    fd = ::open(("/" / path).c_str(), flags | O_CLOEXEC);
  }
  return Fd(static_cast<int>(fd));
}

std::string text_in_root(const Fd& root, const fs::path& path, std::size_t limit = 4 * kib) {
  const Fd file = open_in_root(root, path, O_RDONLY | O_NONBLOCK);
  return file && S_ISREG(stat_of(file).st_mode) ? read_all(file.get(), limit) : "";
}

std::vector<std::string> names_in_root(const Fd& root, const fs::path& path) {
  const Fd folder = open_in_root(root, path, O_RDONLY | O_DIRECTORY);
  return folder ? list_folder(folder, 5 * max_packages) : std::vector<std::string>();
}

/// The rest of the first line that starts with `label`.
std::string labelled_value(std::string_view text, std::string_view label) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
  }
  return {};
}

/// Where an install by path or URL came from, in the form that pip takes.
std::string direct_source(const std::string& record) try {
  if (record.empty()) return {};
  const Json origin = parse_json(record);
  std::string url = origin.at("url");
  if (origin.contains("vcs_info")) {
    const Json& checkout = origin["vcs_info"];
    url = checkout.value("vcs", "git") + "+" + url + "@" + checkout.value("commit_id", "");
  }
  if (origin.contains("subdirectory")) url += "#subdirectory=" + origin.value("subdirectory", "");
  return url;
} catch (const std::exception&) {
  return "an unknown place";
}

void add_python_packages(const Fd& root, const fs::path& folder, std::vector<Package>& packages) {
  for (const std::string& name : names_in_root(root, folder)) {
    const bool is_wheel = name.ends_with(".dist-info");
    // pip moves a package aside under a name that starts with a tilde.
    if ((!is_wheel && !name.ends_with(".egg-info")) || name.starts_with('~')) continue;
    const fs::path info = folder / name;
    std::string metadata = text_in_root(root, info / (is_wheel ? "METADATA" : "PKG-INFO"));
    if (metadata.empty()) metadata = text_in_root(root, info);
    Package package{.name = labelled_value(metadata, "Name:"),
                    .version = labelled_value(metadata, "Version:")};
    package.bundled = folder == debian_site_folder ||
                      trim(text_in_root(root, info / "INSTALLER")) == "conda" ||
                      (!is_wheel && open_in_root(root, folder / "../../../conda-meta", O_PATH));
    if (!package.bundled) {
      package.source = direct_source(text_in_root(root, info / "direct_url.json"));
    }
    packages.push_back(std::move(package));
  }
}

/// Each has a file NAME-VERSION-BUILD.json, and only the name can hold a dash.
void add_conda_packages(const Fd& root, const fs::path& folder, std::vector<Package>& packages) {
  for (const fs::path file : names_in_root(root, folder)) {
    const std::string stem = file.stem();
    const std::size_t build = stem.rfind('-');
    if (file.extension() != ".json" || build == std::string::npos || build == 0) continue;
    const std::size_t version = stem.rfind('-', build - 1);
    if (version == std::string::npos) continue;
    std::string pin = stem.substr(version + 1);
    std::ranges::replace(pin, '-', '=');
    packages.push_back({Manager::conda, stem.substr(0, version), pin});
  }
}

void add_apt_packages(std::string_view status, std::vector<Package>& packages) {
  while (!status.empty()) {
    const std::string_view stanza = status.substr(0, status.find("\n\n"));
    status.remove_prefix(std::min(status.size(), stanza.size() + 2));
    const std::string state = labelled_value(stanza, "Status:");
    if (!state.ends_with(" installed") && !state.contains(" triggers-")) continue;
    packages.push_back(
        {Manager::apt, labelled_value(stanza, "Package:"), labelled_value(stanza, "Version:")});
  }
}

}  // namespace

PackagePlaces find_package_places(const Fd& root, std::string_view search_path) {
  PackagePlaces places;
  const std::vector<std::string_view> folders = split(search_path, ':');
  const auto bin = std::ranges::find_if(folders, [&](const fs::path& folder) {
    return static_cast<bool>(open_in_root(root, folder / "python3", O_PATH));
  });
  if (bin == folders.end()) return places;

  const fs::path environment = fs::path(*bin).parent_path();
  const std::string settings = text_in_root(root, environment / "pyvenv.cfg");
  const fs::path home = settings.empty() ? std::string(*bin) : labelled_value(settings, "home =");
  const Fd python = open_in_root(root, home / "python3", O_PATH);
  if (!python) return places;
  const fs::path program =
      "/" / fs::read_symlink(path_of(python)).lexically_relative(fs::read_symlink(path_of(root)));
  const fs::path prefix = program.parent_path().parent_path();
  const fs::path library = "lib" / program.filename();

  places.conda_records = {prefix / "conda-meta"};
  if (prefix != "/opt/conda") places.conda_records.emplace_back("/opt/conda/conda-meta");
  std::vector<fs::path>& sites = places.site_folders;
  if (!settings.empty()) {
    sites.push_back(environment / library / "site-packages");
    if (labelled_value(settings, "include-system-site-packages =") != "true") return places;
  }
  sites.push_back("/root/.local" / library / "site-packages");
  if (prefix == "/usr") {
    sites.insert(sites.end(), {"/usr/local" / library / "dist-packages",
                               "/usr/local" / library / "site-packages", debian_site_folder});
  }
  sites.push_back(prefix / library / "site-packages");
  return places;
}

std::vector<Package> read_packages(const Fd& root, const PackagePlaces& places) {
  std::vector<Package> packages;
  for (const fs::path& folder : places.site_folders) add_python_packages(root, folder, packages);
  for (const fs::path& folder : places.conda_records) add_conda_packages(root, folder, packages);
  add_apt_packages(text_in_root(root, places.dpkg_status, 64 * mib), packages);
  packages.resize(std::min(packages.size(), max_packages));
  return packages;
}

}  // namespace sandkeep::guest
