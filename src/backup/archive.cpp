#include "sandkeep/backup/archive.hpp"

#include <csignal>
#include <future>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/memory_file.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::backup {
namespace {

/// GNU tar, with one end of a pipe as its archive. It opens each entry from its parent's descriptor
/// and follows no link. On unpacking it refuses `..`, and makes the links that lead out last.
class Tar {
 public:
  Tar(const fs::path& folder, std::vector<std::string> words, int stream, Fd archive) {
    words.insert(words.begin(),
                 {"tar", "--file=-", "--use-compress-program=zstd -1", "--numeric-owner",
                  "--xattrs", "--xattrs-include=*", "--warning=none"});
    const Command command{
        .arguments = std::move(words),
        // In any other locale tar would recode names.
        .environment = {{"LC_ALL=C", "PATH=/usr/bin:/bin:" + environment_variable("PATH")}},
        .directory = folder,
        .descriptors = {{stream, archive.get()}, {STDERR_FILENO, errors_.get()}}};
    // From a thread of its own, so that rclone does not get these powers too.
    process_ = std::async(std::launch::async, [&] {
                 container::pass_capabilities_to_children();
                 return spawn(command);
               }).get();
  }

  /// Gives `transfer` the other end, and waits for both.
  void run_with(Fd end, const std::function<void(const Fd&)>& transfer,
                const std::stop_token& stop = {}) {
    try {
      const std::stop_callback on_stop(stop, [&] { ::kill(-process_, SIGKILL); });
      transfer(Fd(std::move(end)));
    } catch (const std::exception&) {
      wait_for_exit(process_);
      throw;
    }
    if (const int code = wait_for_exit(process_); code != 0) {
      fail(ErrorCode::failed, "tar exited with code {}: {}", code,
           abbreviate(trim(read_all(rewound(errors_), kib)), 300));
    }
  }

 private:
  Fd errors_ = memory_file();
  pid_t process_ = 0;
};

}  // namespace

void pack(const Source& source, std::uint64_t bytes, const Store& store, const std::string& object,
          const std::stop_token& stop) {
  std::vector<std::string> words{"--create", "--format=posix", "--sparse", "--one-file-system",
                                 // These tie a file to one upper folder, or to one host.
                                 "--xattrs-exclude=*.overlay.origin",
                                 "--xattrs-exclude=*.overlay.uuid",
                                 "--xattrs-exclude=security.selinux", "--"};
  words.insert(words.end(), source.members.begin(), source.members.end());
  Pipe pipe = make_pipe();
  Tar tar(source.folder, std::move(words), STDOUT_FILENO, std::move(pipe.writer));
  tar.run_with(
      std::move(pipe.reader), [&](const Fd& archive) { store.put(object, archive, bytes); }, stop);
}

void unpack(const Store& store, const std::string& object, const fs::path& folder) {
  fs::create_directories(folder);
  Pipe pipe = make_pipe();
  Tar tar(folder, {"--extract", "--same-owner", "--same-permissions", "--delay-directory-restore"},
          STDIN_FILENO, std::move(pipe.reader));
  try {
    tar.run_with(std::move(pipe.writer), [&](const Fd& archive) { store.get(object, archive); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unavailable) throw;
    fail(ErrorCode::failed, "{} is missing or damaged, or cannot be unpacked here ({})", object,
         error.what());
  }
}

}  // namespace sandkeep::backup
