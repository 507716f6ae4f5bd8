#pragma once
// Lists of packages: how two differ, and how one is written down.

#include <array>
#include <string>
#include <vector>

#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::sandbox {

using Packages = std::vector<guest::Package>;

struct ManifestFile {
  guest::Manager manager;
  const char* name;
};

inline constexpr std::array<ManifestFile, 3> manifest_files{
    {{guest::Manager::pip, "requirements-added.txt"},
     {guest::Manager::apt, "apt-added.txt"},
     {guest::Manager::conda, "conda-added.txt"}}};

/// Sorted, with only the first of each name, and with none whose name or version could pass for
/// anything else in a manifest.
Packages tidied(Packages packages);

/// Those of `after` that are new or changed, and with no version those of `before` that are gone.
Packages changes_between(const Packages& before, const Packages& after);
Packages with_changes(const Packages& before, const Packages& changes);

/// Those of `changes` that must be installed to get them all.
Packages installs_among(Packages changes);

/// A pin a line, after a comment that gives its source if no index did.
std::string manifest_text(const Packages& packages, guest::Manager manager);

/// For people: each pin, with its manager or source where that is not pip's index.
std::vector<std::string> describe_packages(const Packages& packages);

}  // namespace sandkeep::sandbox
