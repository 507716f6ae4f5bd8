#pragma once

#include "sandkeep/sandbox/host.hpp"
#include "sandkeep/sandbox/output_tree.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::sandbox {

/// Outputs that live on another replica are mounted from a copy, which belongs to the sandbox that
/// mounts it and goes with it. A sandbox's copies may together be as large as its disk limit.
class OutputCopy {
 public:
  /// `source_id` is the sandbox whose outputs they are.
  OutputCopy(const Host& host, const SandboxRecord& reader, std::string source_id);

  /// It is there only once it has been whole.
  [[nodiscard]] const fs::path& folder() const { return folder_; }
  /// Makes the copy, or brings it up to date in place. Only what has changed is fetched.
  Task<> refresh();
  [[nodiscard]] Task<> remove() const;

 private:
  [[nodiscard]] Task<> require_room(Tree wanted, Tree lacking) const;
  void require_free(std::uint64_t bytes) const;
  Task<> fetch_file(std::string path, TreeEntry entry, fs::path draft);
  Task<Frame> ask_home(const char* service, Json request);

  const Host& host_;
  std::string account_;
  std::uint64_t disk_limit_;
  std::string source_id_;
  /// Has the copy, or what there is of the first one, and the file that is being fetched.
  fs::path place_;
  fs::path folder_ = place_ / "whole";
};

/// Lets other replicas copy this one's outputs.
void offer_output_files(const Host& host);

}  // namespace sandkeep::sandbox
