#include "sandkeep/guest/transfer.hpp"

#include <fcntl.h>

#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/standing_thread.hpp"

namespace sandkeep::guest {
namespace {

Frame list_for_copy(const Fd& folder) {
  Frame listing{{{"folder", true}}};
  constexpr std::size_t max_entries = 250'000;
  const std::vector<std::string> names = list_folder(folder, max_entries + 1);
  if (names.size() > max_entries) {
    fail(ErrorCode::invalid, "a folder has over {} entries; copy an archive of it", max_entries);
  }
  std::size_t skipped = 0;
  for (const std::string& name : names) {
    struct stat status{};
    if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
      listing.payload += name + '\0';
    } else {
      ++skipped;
    }
  }
  listing.body["skipped"] = skipped;
  return listing;
}

/// One on each file system that is kept, so that the next start knows where to look.
const std::array<fs::path, 2>& draft_folders() {
  static const std::array<fs::path, 2> folders{fs::path(layout::programs).parent_path(),
                                               layout::outputs};
  return folders;
}

void make_parents(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) fail_with_errno(error.value(), "make the folder", path.parent_path().native());
}

/// In place, so that its cost does not grow with the file. A failed append is cut off again.
std::uint64_t append_to(const fs::path& path, std::string_view bytes) {
  const Fd file = open_path(path, O_WRONLY | O_APPEND | O_NONBLOCK);
  const off_t size = stat_of(file).st_size;
  try {
    write_all(file.get(), bytes, path.native());
    check(::fsync(file.get()), "write", path.native());
  } catch (const Error&) {
    check(::ftruncate(file.get(), size), "undo a partial write to", path.native());
    throw;
  }
  return size + bytes.size();
}

}  // namespace

int reading_flags() {
  return O_RDONLY | O_NONBLOCK | O_NOCTTY;
}

Frame read_piece(const Fd& file, std::uint64_t offset) {
  const struct stat status = stat_of(file);
  if (S_ISDIR(status.st_mode)) return list_for_copy(file);
  if (!S_ISREG(status.st_mode)) fail(ErrorCode::invalid, "only files and folders can be copied");
  check(::lseek(file.get(), static_cast<off_t>(offset), SEEK_SET), "read");
  const FileStamp stamp{
      status.st_ino, static_cast<std::uint64_t>(status.st_size),
      static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec};
  return {{{"folder", false}, {"executable", (status.st_mode & S_IXUSR) != 0}, {"stamp", stamp}},
          read_all(file.get(), transfer_chunk)};
}

FileWriter::FileWriter() {
  for (const fs::path& folder : draft_folders()) {
    try {
      remove_drafts(folder);
    } catch (const Error& error) {
      // A step may have closed the folder, which must not keep the sandbox from starting.
      fmt::print(stderr, "{}\n", error.what());
    }
  }
}

void FileWriter::drop_uploads(Deadline time) {
  std::erase_if(uploads_, [&](const auto& upload) { return upload.second.abandoned_at < time; });
}

Task<std::uint64_t> FileWriter::write(fs::path path, FilePiece piece, std::string bytes) {
  std::shared_ptr<AtomicFile> file;
  if (piece.offset > 0) {
    const auto upload = uploads_.extract(piece.upload);
    if (!upload) fail(ErrorCode::not_found, "the upload of {} was cut off", path.native());
    file = upload.mapped().file;
  }
  if (piece.abandon) co_return 0;
  Turnstile::Turn turn;
  if (piece.append) turn = co_await appends_.enter();

  const auto write_piece = [&] {
    if (piece.append && fs::is_regular_file(path)) return append_to(path, bytes);
    if (!file) {
      make_parents(path);
      file = std::make_shared<AtomicFile>(path, draft_folders());
    }
    file->write(bytes);
    if (piece.executable) ::fchmod(file->fd().get(), 0755);
    if (piece.last) file->commit();
    return piece.offset + bytes.size();
  };
  std::uint64_t size = 0;
  co_await run_on_standing_thread([&] { size = write_piece(); });
  if (!piece.last) uploads_[piece.upload] = {file, deadline_in(std::chrono::minutes(10))};
  co_return size;
}

}  // namespace sandkeep::guest
