#include "sandkeep/sandbox/skills.hpp"

#include <algorithm>
#include <mutex>

#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::sandbox {

skills::Library current_skills(const config::Config& config) {
  skills::Library library = skills::read_library(config.skills_dir);
  static std::mutex mutex;
  static std::vector<std::string> logged;
  const std::scoped_lock lock(mutex);
  for (const std::string& problem : library.problems) {
    if (std::ranges::count(logged, problem) == 0) log_warning("skills: " + problem);
  }
  logged = library.problems;
  return library;
}

}  // namespace sandkeep::sandbox
