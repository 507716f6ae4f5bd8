#include "sandkeep/sandbox/package_lists.hpp"

#include <algorithm>
#include <map>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::sandbox {
namespace {

using guest::Manager;
using guest::Package;
using PackageIndex = std::map<std::pair<Manager, std::string>, Package>;

/// To pip, a name is the same in any case, and with any of its three separators.
PackageIndex::key_type identity_of(const Package& package) {
  std::string name = package.name;
  if (package.manager == Manager::pip) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
      return letter == '_' || letter == '.' ? '-' : std::tolower(letter);
    });
  }
  return {package.manager, name};
}

/// The first of each name wins, as it does on Python's path.
PackageIndex index_of(const Packages& packages) {
  PackageIndex index;
  for (const Package& package : packages) index.emplace(identity_of(package), package);
  return index;
}

Packages packages_in(const PackageIndex& index) {
  Packages packages;
  packages.reserve(index.size());
  for (const auto& entry : index) packages.push_back(entry.second);
  return packages;
}

bool is_plain_word(std::string_view word, std::string_view punctuation) {
  const auto allowed = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.contains(static_cast<char>(letter));
  };
  return !word.empty() && word.size() <= 200 && word.front() != '-' &&
         std::ranges::all_of(word, allowed);
}

std::string pin_of(const Package& package) {
  return package.name + (package.manager == Manager::pip ? "==" : "=") + package.version;
}

}  // namespace

Packages tidied(Packages packages) {
  std::erase_if(packages, [](const Package& package) {
    return !is_plain_word(package.name, "._+-") || !is_plain_word(package.version, "._+-:~!=");
  });
  for (Package& package : packages) {
    package.source = percent_encode(utf8_prefix(package.source, 1000), ":/@+#=%?&[] ");
  }
  return packages_in(index_of(packages));
}

Packages changes_between(const Packages& before, const Packages& after) {
  PackageIndex changes = index_of(after);
  for (const auto& [identity, old] : index_of(before)) {
    const auto now = changes.find(identity);
    if (now == changes.end()) {
      changes[identity] = {old.manager, old.name};
    } else if (now->second.version == old.version && now->second.source == old.source) {
      changes.erase(now);
    }
  }
  return packages_in(changes);
}

Packages with_changes(const Packages& before, const Packages& changes) {
  PackageIndex after = index_of(changes);
  after.merge(index_of(before));
  std::erase_if(after, [](const auto& entry) { return entry.second.version.empty(); });
  return packages_in(after);
}

Packages installs_among(Packages changes) {
  std::erase_if(changes,
                [](const Package& package) { return package.version.empty() || package.bundled; });
  return changes;
}

std::string manifest_text(const Packages& packages, Manager manager) {
  std::string text;
  for (const Package& package : packages) {
    if (package.manager != manager) continue;
    if (!package.source.empty()) {
      text += fmt::format("# {} is not from an index, but from {}\n", package.name, package.source);
    }
    text += pin_of(package) + "\n";
  }
  return text;
}

std::vector<std::string> describe_packages(const Packages& packages) {
  std::vector<std::string> lines;
  lines.reserve(packages.size());
  for (const Package& package : packages) {
    std::string& line = lines.emplace_back(pin_of(package));
    if (package.manager != Manager::pip) {
      line += fmt::format(" ({})", Json(package.manager).get<std::string>());
    }
    if (!package.source.empty()) line += fmt::format(" (from {})", package.source);
  }
  return lines;
}

}  // namespace sandkeep::sandbox
