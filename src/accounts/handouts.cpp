#include "sandkeep/accounts/handouts.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/accounts/store.hpp"
#include "sandkeep/accounts/unix_users.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/transfer.hpp"

namespace sandkeep::accounts {
namespace {

// Each is alone in a folder named EXPIRY.SANDBOX.RANDOM, whose expiry is 0 until it is complete.
fs::path handouts_folder(const fs::path& state_dir) {
  return state_dir / "handouts";
}

void make_passage(const fs::path& folder) {
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all | fs::perms::group_exec | fs::perms::others_exec);
}

Task<> delete_when_due(fs::path folder) {
  const Timestamp due{Duration(leading_number(folder.filename().native()))};
  co_await sleep_for(due - timestamp_now());
  co_await off_loop([&] { fs::remove_all(folder); });
}

/// What is under way counts in full, since a copy has its whole size from the start.
std::uint64_t copied_for(const std::string& sandbox, const fs::path& all) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (const fs::path& folder : fs::directory_iterator(all)) {
    if (!folder.filename().native().contains(sandbox)) continue;
    for (const fs::directory_entry& file : fs::directory_iterator(folder, gone)) {
      const std::uint64_t size = file.file_size(gone);
      if (!gone && file.hard_link_count(gone) == 1) bytes += size;
    }
  }
  return bytes;
}

/// Costs no time and no space. It is for the daemon's own user alone, since the sandbox can still
/// change the file's mode: another user could be given a set-user-ID program.
bool link_in_place(const Fd& file, uid_t user, const fs::path& target) {
  if (!file || user != ::geteuid()) return false;
  const struct stat status = stat_of(file);
  if (user != 0 && (status.st_uid != user || (status.st_mode & S_IRUSR) == 0)) return false;
  fs::permissions(target.parent_path(), fs::perms::owner_all);
  return ::linkat(AT_FDCWD, path_of(file).c_str(), AT_FDCWD, target.c_str(), AT_SYMLINK_FOLLOW) ==
         0;
}

Task<> copy_for(sandbox::Sandbox& sandbox, sandbox::FileSource& file, uid_t user, fs::path target) {
  const fs::path all = target.parent_path().parent_path();
  const std::uint64_t limit = sandbox.record().details.resources.disk_limit;
  const std::uint64_t reserve = sandbox.host().config.current()->disk_reserve;
  const auto require_room = [&](std::uint64_t bytes) {
    if (free_space(all) >= reserve && free_space(all) - reserve >= bytes) return;
    fail(ErrorCode::unavailable, "The host's disk has no room for a copy of {}.",
         format_size(file.size()));
  };
  require_room(file.size());
  const Fd copy = open_path(target, O_WRONLY | O_CREAT | O_EXCL, 0600);
  check(::ftruncate(copy.get(), static_cast<off_t>(file.size())), "write", target.native());
  if (co_await off_loop([&] { return copied_for(sandbox.id(), all); }) > limit) {
    fail(ErrorCode::unavailable,
         "Copies of a sandbox's files may together take {}, its disk limit. Wait for earlier ones "
         "to expire, or have the user run `sandkeep cp`.",
         format_size(limit));
  }
  for (std::uint64_t offset = 0; offset < file.size();) {
    const std::string piece = co_await file.read(offset, guest::transfer_chunk);
    require_room(piece.size());
    co_await off_loop([&] { write_all(copy.get(), piece, target.native()); });
    offset += piece.size();
  }
  check(::fchown(copy.get(), user, -1), "hand over", target.native());
}

}  // namespace

std::string plain_name(const fs::path& path) {
  std::string name(utf8_suffix(path.filename().native(), 200));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  // It must not arrive as a hidden file such as .bashrc, or be taken for an option.
  if (name.starts_with('.') || name.starts_with('-')) name.insert(0, "_");
  return name;
}

Task<Json> hand_out(std::shared_ptr<sandbox::Sandbox> sandbox,
                    std::shared_ptr<sandbox::FileSource> file) {
  const std::shared_ptr<const config::Config> config = sandbox->host().config.current();
  const uid_t user = co_await unix_user_of(sandbox->record().account);
  const fs::path all = handouts_folder(config->state_dir);
  const std::string tail = fmt::format(".{}.{}", sandbox->id(), random_token(8));
  const fs::path draft = all / ("0" + tail);
  const std::string name = plain_name(file->path());
  make_passage(all);
  make_passage(draft);
  try {
    if (!link_in_place(file->on_host(), user, draft / name)) {
      co_await copy_for(*sandbox, *file, user, draft / name);
    }
  } catch (const std::exception&) {
    start(delete_when_due(draft));
    throw;
  }
  const Timestamp expires_at = timestamp_now() + config->serving.link_lifetime;
  const fs::path folder = all / (std::to_string(in_ms(expires_at)) + tail);
  fs::rename(draft, folder);
  start(delete_when_due(folder));
  co_return Handout{folder / name, format_timestamp(expires_at)};
}

void adopt_handouts(const fs::path& state_dir) {
  std::error_code none_yet;
  for (const fs::path& folder : fs::directory_iterator(handouts_folder(state_dir), none_yet)) {
    start(delete_when_due(folder));
  }
}

}  // namespace sandkeep::accounts
