#pragma once

// Whole files in and out of a sandbox, a piece at a time.

#include <map>
#include <memory>

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/frames.hpp"
#include "sandkeep/guest/protocol.hpp"

namespace sandkeep::guest {

/// Opening with these never waits, not even on a FIFO.
int reading_flags();

/// A file's bytes from `offset`, or a folder's NUL-separated names with links and special files
/// left out and counted. Blocks.
Frame read_piece(const Fd& file, std::uint64_t offset);

class FileWriter {
 public:
  /// Removes what writes that a killed container had under way have left.
  FileWriter();

  /// Returns the file's size so far. The last piece is on disk when this returns.
  Task<std::uint64_t> write(fs::path path, FilePiece piece, std::string bytes);
  /// Gives up the uploads that would be abandoned by `time`.
  void drop_uploads(Deadline time);

 private:
  struct Upload {
    std::shared_ptr<AtomicFile> file;
    Deadline abandoned_at;
  };

  std::map<std::string, Upload> uploads_;
  Turnstile appends_;
};

}  // namespace sandkeep::guest
