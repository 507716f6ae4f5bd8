#include "sandkeep/skills/library.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::skills {
namespace {

constexpr std::size_t max_shelf_entries = 256;
constexpr std::uint64_t max_shelf_bytes = 32 * mib;

/// Loose files, such as a README, are not skills. A broken link may have been meant as one.
std::vector<std::string> skill_folders_in(const fs::path& shelf) {
  std::vector<std::string> names =
      list_folder(open_path(shelf, O_RDONLY | O_DIRECTORY), max_shelf_entries + 1);
  if (names.size() > max_shelf_entries) {
    fail(ErrorCode::invalid, "{} has over {} entries", shelf.native(), max_shelf_entries);
  }
  if (std::ranges::count(names, main_file) > 0) {
    fail(ErrorCode::invalid, "{} is a skill; name the folder that holds it", shelf.native());
  }
  std::erase_if(names, [&](const std::string& name) {
    std::error_code unreadable;
    return is_litter(name) || fs::is_regular_file(shelf / name, unreadable);
  });
  return names;
}

void add_shelf(Library& library, const fs::path& shelf) try {
  std::uint64_t bytes = 0;
  for (const std::string& name : skill_folders_in(shelf)) {
    try {
      Skill skill = read_skill(shelf, name);
      if (bytes + skill.size() > max_shelf_bytes) {
        fail(ErrorCode::invalid, "the skills are over {} together", format_size(max_shelf_bytes));
      }
      bytes += skill.size();
      library.skills[name] = std::move(skill);
    } catch (const std::exception& error) {
      library.problems.push_back(
          fmt::format("{} is left out: {}", (shelf / name).native(), error.what()));
    }
  }
} catch (const Error& error) {
  library.problems.emplace_back(error.what());
}

}  // namespace

Library read_library(const fs::path& operators_shelf) {
  Library library;
  add_shelf(library, support_folder() / "skills");
  if (!operators_shelf.empty()) add_shelf(library, operators_shelf);
  return library;
}

void write_library(const Library& library, const fs::path& target) {
  fs::remove_all(target);
  fs::create_directories(target);
  for (const auto& [name, skill] : library.skills) {
    for (const auto& [path, bytes] : skill.files) {
      fs::create_directories((target / name / path).parent_path());
      write_file(target / name / path, bytes);
    }
  }
}

}  // namespace sandkeep::skills
