#include "sandkeep/skills/skill.hpp"

#include <fcntl.h>

#include <deque>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::skills {
namespace {

// The first two are the skills extension's. Encoded, a file stays within what clients take at once.
constexpr std::size_t max_skill_entries = 512;
constexpr std::uint64_t max_skill_bytes = 16 * mib;
constexpr std::uint64_t max_skill_file_bytes = 4 * mib;

/// Opens with O_PATH what `path` leads to. If a link changes meanwhile, that fails.
Fd follow_within(const fs::path& shelf, const fs::path& path) {
  std::error_code problem;
  const fs::path target = fs::canonical(shelf / path, problem).lexically_relative(shelf);
  if (problem) fail_with_errno(problem.value(), "open", path.native());
  if (std::ranges::count(target, "..") > 0 || std::ranges::count(target, ".git") > 0) {
    fail(ErrorCode::invalid, "{} is a link that leads out of the skills", path.native());
  }
  return open_beneath(open_path(shelf, O_PATH), target, O_PATH);
}

/// A shell cannot run a script that Windows saved, and not every client finds its front matter.
std::string as_unix_text(std::string_view text) {
  std::string mended;
  for (const char byte : text) {
    if (byte == '\n' && mended.ends_with('\r')) mended.pop_back();
    mended += byte;
  }
  return mended;
}

std::string read_contents(const Fd& entry, const fs::path& path) {
  if (!S_ISREG(stat_of(entry).st_mode)) {
    fail(ErrorCode::invalid, "{} is not a file or a folder", path.native());
  }
  const Fd file(check(::open(path_of(entry).c_str(), O_RDONLY | O_CLOEXEC), "read", path.native()));
  std::string bytes = read_bounded(file, max_skill_file_bytes, path);
  const auto text =
      std::string_view(bytes).substr(bytes.starts_with(utf8_mark) ? utf8_mark.size() : 0);
  const bool is_script = text.starts_with("#!") && !text.contains('\0');
  return path == main_file || is_script ? as_unix_text(text) : std::move(bytes);
}

}  // namespace

std::uint64_t Skill::size() const {
  std::uint64_t total = 0;
  for (const auto& [path, bytes] : files) total += bytes.size();
  return total;
}

bool is_litter(std::string_view name) {
  return name.starts_with('.') || name.ends_with('~') || name == "__pycache__" ||
         name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini";
}

Skill read_skill(const fs::path& shelf, const std::string& name) {
  const fs::path root = fs::canonical(shelf);
  Skill skill;
  std::deque<fs::path> entries{name};
  for (std::size_t next = 0; next < entries.size(); ++next) {
    const fs::path& place = entries[next];
    const Fd entry = follow_within(root, place);
    if (S_ISDIR(stat_of(entry).st_mode)) {
      // With litter there may be more names than entries, but a folder is never read in part.
      const std::vector<std::string> children = list_folder(entry, 2 * max_skill_entries);
      for (const std::string& child : children) {
        if (!is_litter(child)) entries.push_back(place / child);
      }
      if (entries.size() > max_skill_entries + 1 || children.size() == 2 * max_skill_entries) {
        fail(ErrorCode::invalid, "it has over {} files and folders", max_skill_entries);
      }
    } else {
      const fs::path path = place.lexically_relative(name);
      skill.files[path] = read_contents(entry, path);
      if (skill.size() > max_skill_bytes) {
        fail(ErrorCode::invalid, "its files are over {} together", format_size(max_skill_bytes));
      }
    }
  }
  if (!skill.files.contains(main_file)) {
    fail(ErrorCode::invalid, "it has no {} (the name's case matters)", main_file);
  }
  skill.front_matter = read_front_matter(skill.files.at(main_file), name);
  return skill;
}

}  // namespace sandkeep::skills
