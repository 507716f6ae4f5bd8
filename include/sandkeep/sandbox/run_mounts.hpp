#pragma once

#include <map>
#include <memory>

#include "sandkeep/sandbox/folders.hpp"
#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/mounter.hpp"

namespace sandkeep::sandbox {

inline constexpr std::size_t max_bucket_mounts = 16;

/// The runs in one sandbox's container. A run is mounted exactly while its mount point exists on
/// the host: removing that takes the mount out of the container. See `Run` for what a source is.
class RunMounts {
 public:
  using Container = std::shared_ptr<const container::Container>;

  /// What `mend` has to tell, by each run's name.
  struct Report {
    /// Why each is no longer mounted.
    std::map<std::string, std::string> lost;
    /// Mounted anew in place of a dead mount.
    std::vector<std::string> replaced;
  };

  RunMounts(const Host& host, const SandboxRecord& record, const Folders& folders)
      : host_(host), record_(record), folders_(folders) {}

  /// Mounts a run that has just been found.
  Task<> add(Container container, std::string name, std::string source);
  /// Gives the container each recorded run that is still there and still allowed, and no other.
  Task<Report> mend(Container container);
  /// False once a mounter has died.
  [[nodiscard]] bool sound() const;

  /// What a checkpoint needs mounted again. An empty folder stands in for a run that cannot be had,
  /// so that processes which were not using it come back; `mend` then reports it.
  Task<std::vector<container::Share>> prepare_restore();
  /// Ends every mounter, which a container that is to end must not be left waiting for.
  Task<> stop();

 private:
  enum class Freshness : std::uint8_t { just_found, recorded };

  Task<container::Share> prepare(std::string name, std::string source, Freshness freshness);
  Task<> attach(Container container, std::string name, container::Share share);
  Task<bool> mend_one(Container container, std::string name, std::string source);
  Task<> remove(std::string name);
  [[nodiscard]] fs::path mounter_folder(const std::string& name = {}) const;

  const Host& host_;
  const SandboxRecord& record_;
  const Folders& folders_;
  std::map<std::string, std::shared_ptr<Mounter>> mounters_;
  /// Why each of the runs that have a stand-in could not be had.
  std::map<std::string, std::string> absent_;
};

}  // namespace sandkeep::sandbox
