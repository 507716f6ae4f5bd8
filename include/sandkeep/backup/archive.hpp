#pragma once

// Folders as tar archives in the bucket, with all that an overlay's upper layer needs to mean the
// same afterwards. None of it follows a link that a sandbox made, and all of it blocks.

#include <stop_token>

#include "sandkeep/backup/store.hpp"

namespace sandkeep::backup {

/// What goes into one archive. The host made `folder` and the folders that lead to each member.
struct Source {
  fs::path folder;
  std::vector<std::string> members{"."};
};

struct Survey {
  /// Changes when anything in the source does.
  std::string fingerprint;
  /// What the source takes up on disk.
  std::uint64_t bytes = 0;
};

/// Reads no file's content. Throws for a tree that could be packed but not unpacked.
Survey survey(const Source& source);

/// The source must not change meanwhile, or the archive is of no use.
void pack(const Source& source, std::uint64_t bytes, const Store& store, const std::string& object,
          const std::stop_token& stop = {});

/// `folder` must hold nothing by the name of any of the archive's members.
void unpack(const Store& store, const std::string& object, const fs::path& folder);

}  // namespace sandkeep::backup
