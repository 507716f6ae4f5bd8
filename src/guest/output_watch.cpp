#include "sandkeep/guest/output_watch.hpp"

#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <deque>

#include "sandkeep/guest/secrets.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::size_t few_entries = 32;
constexpr std::size_t max_entries_listed = 10'000;
constexpr std::size_t max_entries_searched = 100'000;
constexpr std::size_t max_folders_watched = 2048;
constexpr std::uint32_t writing_events =
    IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW;

}  // namespace

void OutputWatch::begin_step() {
  before_.clear();
  if (events_ && take_events(nullptr)) return;
  release();
  if (walk("", few_entries, &before_)) return;
  before_.clear();
  events_ = Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (events_) walk("", max_entries_searched, nullptr);
  if (!watched_.empty()) return;
  release();
  walk("", max_entries_listed, &before_);
}

void OutputWatch::end_step(StepResult& result) {
  Listing written;
  const bool complete = events_ ? take_events(&written) : walk("", max_entries_listed, &written);
  if (!complete) release();
  std::erase_if(written, [&](const auto& file) {
    const auto earlier = before_.find(file.first);
    return earlier != before_.end() && earlier->second == file.second;
  });
  for (const Figure& figure : result.figures) {
    written.erase(fs::path(figure.path).lexically_relative(root_));
  }
  result.file_count = written.size();
  result.more_files = !complete && !written.empty();
  for (const auto& [path, facts] : written) {
    if (result.files.size() == max_files_recorded) break;
    result.files.push_back(masked(path));
  }
}

void OutputWatch::release() {
  events_.close();
  watched_.clear();
}

void OutputWatch::list_file(const std::string& path, Listing& listing) const {
  struct stat facts{};
  if (::lstat((root_ / path).c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return;
  listing[path] = {facts.st_ino, facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
}

bool OutputWatch::walk(const std::string& start, std::size_t limit, Listing* listing) {
  for (std::deque<fs::path> waiting{start}; !waiting.empty(); waiting.pop_front()) {
    const fs::path& place = waiting.front();
    const fs::path folder = root_ / place;
    if (events_ && watched_.size() < max_folders_watched) {
      const int watch = ::inotify_add_watch(events_.get(), folder.c_str(), writing_events);
      if (watch >= 0) watched_[watch] = place;
    }
    std::error_code gone;
    for (fs::directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
      if (limit-- == 0) return false;
      const fs::path path = place / entry->path().filename();
      if (std::error_code ignored; !entry->is_symlink(ignored) && entry->is_directory(ignored)) {
        waiting.push_back(path);
      } else if (listing != nullptr) {
        list_file(path, *listing);
      }
    }
  }
  return true;
}

bool OutputWatch::read_events(std::set<std::string>& files, std::set<std::string>& folders) {
  // A job that never stops writing must not hold the agent here.
  constexpr int max_reads = 64;
  alignas(inotify_event) std::array<char, 64 * kib> buffer;
  bool complete = true;
  for (int reads = 0; reads < max_reads; ++reads) {
    const ssize_t size = ::read(events_.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    for (const char* next = buffer.data(); next < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(next);
      const char* name = next + sizeof *event;
      next = name + event->len;
      if ((event->mask & IN_Q_OVERFLOW) != 0) complete = false;
      if ((event->mask & IN_IGNORED) != 0) watched_.erase(event->wd);
      if (event->len == 0 || !watched_.contains(event->wd)) continue;
      ((event->mask & IN_ISDIR) != 0 ? folders : files)
          .insert(fs::path(watched_[event->wd]) / name);
    }
  }
  return complete;
}

bool OutputWatch::take_events(Listing* written) {
  std::set<std::string> files;
  std::set<std::string> folders;
  bool complete = read_events(files, folders);
  for (const std::string& folder : folders) {
    if (std::error_code gone; fs::is_symlink(root_ / folder, gone)) continue;
    if (!walk(folder, max_entries_listed, written)) complete = false;
    if (written != nullptr && written->size() > max_entries_listed) return false;
  }
  if (written != nullptr) {
    for (const std::string& file : files) list_file(file, *written);
  }
  return complete;
}

}  // namespace sandkeep::guest
