#include "sandkeep/sandbox/file_source.hpp"

#include <fcntl.h>

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/transfer.hpp"

namespace sandkeep::sandbox {

std::optional<fs::path> within_outputs(const std::string& path) {
  fs::path relative =
      guest::layout::resolve(path).lexically_normal().lexically_relative(guest::layout::outputs);
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative;
}

Fd open_output(const Folders& folders, const fs::path& relative) {
  fs::create_directories(folders.outputs);
  return open_beneath(open_path(folders.outputs, O_PATH), relative, guest::reading_flags());
}

Task<std::shared_ptr<FileSource>> FileSource::open(std::shared_ptr<Sandbox> sandbox,
                                                   fs::path path) {
  const auto file = std::make_shared<FileSource>();
  file->sandbox_ = sandbox;
  file->path_ = path;
  try {
    if (const std::optional<fs::path> relative = within_outputs(path)) {
      file->on_host_ =
          co_await off_loop([&] { return open_output(sandbox->folders(), *relative); });
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found || sandbox->record().phase != Phase::live) {
      fail(ErrorCode::not_found, "there is no file {}", abbreviate(path.native(), 400));
    }
    // It is a link, which only the agent may follow.
  }
  file->stamp_ = co_await file->fetch(0);
  co_return file;
}

std::string FileSource::version() const {
  return fmt::format("{:x}-{:x}-{:x}", stamp_.inode, stamp_.size, stamp_.modified_ns);
}

Task<guest::FileStamp> FileSource::fetch(std::uint64_t offset) {
  constexpr Duration patience = std::chrono::minutes(2);
  piece_ = {};
  Frame piece;
  if (on_host_) {
    piece = co_await off_loop([&] { return guest::read_piece(on_host_, offset); });
  } else {
    sandbox_->require_live();
    piece = co_await sandbox_->ask("fetch", {{{"path", path_.native()}, {"offset", offset}}},
                                   deadline_in(patience));
  }
  if (piece.body.at("folder")) {
    fail(ErrorCode::invalid, "{} is a folder; make an archive of it, and take that",
         abbreviate(path_.native(), 400));
  }
  piece_offset_ = offset;
  piece_ = std::move(piece.payload);
  const guest::FileStamp stamp = piece.body.at("stamp");
  // The files of /proc and /sys state a size that they do not have.
  co_return guest::FileStamp{
      stamp.inode,
      offset == 0 && piece_.size() < guest::transfer_chunk ? piece_.size() : stamp.size,
      stamp.modified_ns};
}

Task<std::string> FileSource::read(std::uint64_t offset, std::size_t wanted) {
  if (offset >= size()) co_return "";
  if (offset < piece_offset_ || offset >= piece_offset_ + piece_.size()) {
    const guest::FileStamp now = co_await fetch(offset);
    // A log that grows can still be taken as far as it went.
    if (now.inode != stamp_.inode || now.size < stamp_.size || piece_.empty() ||
        (now.size == stamp_.size && now.modified_ns != stamp_.modified_ns)) {
      fail(ErrorCode::unavailable, "{} changed while it was read", abbreviate(path_.native(), 400));
    }
  }
  co_return piece_.substr(offset - piece_offset_, std::min<std::uint64_t>(wanted, size() - offset));
}

}  // namespace sandkeep::sandbox
