#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

/// Learns which files a step wrote in a folder. While the folder holds only a few, it compares them
/// before and after; from then on inotify tells it. A host has only some hundred inotify instances
/// for all of its sandboxes, so none takes one sooner.
class OutputWatch {
 public:
  explicit OutputWatch(fs::path root) : root_(std::move(root)) {}

  void begin_step();
  /// Names the files in `result`, but for its figures.
  void end_step(StepResult& result);
  /// Gives up what a checkpoint could not keep. The next step takes it again.
  void release();

 private:
  /// By path: inode, size, and the seconds and nanoseconds of the last change.
  using Listing = std::map<std::string, std::tuple<ino_t, off_t, time_t, long>>;

  /// Watches the folders from `start` down, if inotify is in use, and lists their files if there is
  /// a `listing`. False if there are more than `limit` entries.
  bool walk(const std::string& start, std::size_t limit, Listing* listing);
  // Both are false if some were missed.
  bool read_events(std::set<std::string>& files, std::set<std::string>& folders);
  bool take_events(Listing* written);
  void list_file(const std::string& path, Listing& listing) const;

  fs::path root_;
  Listing before_;
  Fd events_;
  std::map<int, std::string> watched_;
};

}  // namespace sandkeep::guest
