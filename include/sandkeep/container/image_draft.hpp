#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/container/mounts.hpp"

namespace sandkeep::container {

enum class Reach : std::uint8_t { nothing, host_network };

/// An image being made. It is deleted unless it is published, also after Ctrl-C; what a killed
/// process leaves goes with the next draft. An ordinary user must be in their own user namespace.
class ImageDraft {
 public:
  using Words = std::vector<std::string>;

  explicit ImageDraft(Images images);
  ImageDraft(const ImageDraft&) = delete;
  ImageDraft& operator=(const ImageDraft&) = delete;
  ~ImageDraft();

  [[nodiscard]] fs::path scratch() const { return folder_; }
  [[nodiscard]] fs::path root() const { return folder_ / "build/rootfs"; }
  /// Files that a program inside can read, each at `input(NAME)`.
  [[nodiscard]] fs::path inputs() const { return folder_ / "inputs"; }
  static std::string input(const std::string& name);

  // These return the program's output. For a failure they throw the last that it said.

  /// Runs a program of the host's, as the user.
  std::string run_on_host(Command command);
  /// Runs a program of the image's, confined as in a sandbox, with the variables in `environment`.
  std::string run_inside(const Words& arguments, Reach reach = Reach::nothing);
  /// Runs a program from the host's /usr, confined likewise, with `folder` to work in.
  std::string run_confined(const Words& arguments, const fs::path& folder);

  /// Returns the build.
  std::string publish(const std::string& name, const ImageInfo& info);

  std::map<std::string, std::string> environment;

 private:
  std::string run_container(const fs::path& root, std::vector<Exhibit> exhibits, const Json& spec);
  std::string supervise(Command command, const std::string& subject);
  void stop_if_interrupted() const;

  Images images_;
  Fd interrupts_;
  fs::path folder_;
  Fd lock_;
};

/// Deletes the drafts that no process is working on.
void sweep_drafts(const Images& images);

}  // namespace sandkeep::container
