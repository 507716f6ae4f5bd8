#include "sandkeep/tools/output_files.hpp"

#include <fcntl.h>

#include <deque>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::tools {

Fd look_up_output(const fs::path& outputs, const fs::path& path) try {
  if (path.native().contains('\0')) return {};
  return open_beneath(open_path(outputs, O_PATH), path, O_PATH);
} catch (const Error&) {
  return {};
}

std::vector<OutputFile> find_output_files(const fs::path& outputs) {
  std::size_t entries_left = 10'000;
  std::vector<OutputFile> files;
  for (std::deque<fs::path> waiting{""}; !waiting.empty() && entries_left > 0;
       waiting.pop_front()) {
    const fs::path& place = waiting.front();
    const Fd folder = look_up_output(outputs, "." / place);
    if (!folder || !S_ISDIR(stat_of(folder).st_mode)) continue;
    for (const std::string& name : list_folder(folder, entries_left)) {
      --entries_left;
      struct stat facts{};
      if (::fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (S_ISDIR(facts.st_mode)) waiting.push_back(place / name);
      if (S_ISREG(facts.st_mode)) {
        files.push_back({place / name, static_cast<std::uint64_t>(facts.st_size)});
      }
    }
  }
  return files;
}

std::string read_output_file(const fs::path& outputs, const std::string& path,
                             std::uint64_t limit) {
  const Fd file = look_up_output(outputs, path);
  if (!file || !S_ISREG(stat_of(file).st_mode)) fail(ErrorCode::not_found, "no such file");
  std::string bytes = read_all(open_path(path_of(file), O_RDONLY).get(), limit + 1);
  if (bytes.size() > limit) {
    fail(ErrorCode::invalid, "the file has {}, over the limit of {}; share_file gives a link to it",
         format_size(stat_of(file).st_size), format_size(limit));
  }
  return bytes;
}

}  // namespace sandkeep::tools
