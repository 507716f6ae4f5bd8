// A draft's folder, and the processes that work in it.

#include "sandkeep/container/image_draft.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"
#include "sandkeep/container/trees.hpp"

namespace sandkeep::container {
namespace {

constexpr Duration max_stage_time = std::chrono::hours(2);
constexpr off_t max_stage_output = 64 * mib;
constexpr off_t failure_excerpt = 2 * kib;

/// Turns the signals that would end this process into something to read.
Fd catch_interrupts() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&signals, number);
  }
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(check(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
}

/// The end of a log, without the characters that would drive a terminal.
std::string last_words(const fs::path& log) {
  const Fd file = open_path(log, O_RDONLY);
  ::lseek(file.get(), -failure_excerpt, SEEK_END);
  std::string text = read_all(file.get(), failure_excerpt);
  if (text.size() == failure_excerpt) text.erase(0, text.find('\n') + 1);
  std::erase_if(text, [](unsigned char c) { return c != '\n' && std::iscntrl(c) != 0; });
  return std::string(trim(text));
}

void discard_draft(const fs::path& folder) {
  // A container outlives a runc that is killed.
  if (const auto runc = find_program("runc"); runc && fs::exists(folder / "runc")) {
    pass_capabilities_to_children();
    run({{*runc, "--root", folder / "runc", "delete", "--force", folder.filename()}},
        std::chrono::minutes(1));
  }
  try {
    remove_tree(folder);
  } catch (const Error&) {
    remove_tree(folder);  // Processes that were still dying wrote to it.
  }
}

}  // namespace

void sweep_drafts(const Images& images) {
  std::map<fs::path, Fd> abandoned;
  for (const Fd drafts = images.lock(); const std::string& name : list_folder(drafts)) {
    const fs::path path = images.drafts() / name;
    if (fs::is_symlink(path)) fs::remove(path);
    Fd folder(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) == 0) abandoned.emplace(path, std::move(folder));
  }
  for (const auto& [path, lock] : abandoned) discard_draft(path);
}

ImageDraft::ImageDraft(Images images)
    : images_(std::move(images)), folder_(images_.drafts() / ("sandkeep-" + random_token(8))) {
  ::umask(022);
  sweep_drafts(images_);
  const Fd against_sweeps = images_.lock();
  interrupts_ = catch_interrupts();
  check(::mkdir(folder_.c_str(), 0700), "make", folder_.native());
  lock_ = open_path(folder_, O_RDONLY);
  check(::flock(lock_.get(), LOCK_EX), "lock", folder_.native());
  fs::create_directories(root());
  fs::create_directory(inputs());
}

ImageDraft::~ImageDraft() {
  try {
    discard_draft(folder_);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
}

std::string ImageDraft::run_on_host(Command command) {
  const std::string subject = fs::path(command.arguments.front()).filename();
  command.arguments.insert(command.arguments.begin(), {"setpriv", "--pdeathsig", "KILL"});
  return supervise(std::move(command), subject);
}

std::string ImageDraft::supervise(Command command, const std::string& subject) {
  stop_if_interrupted();
  // By descriptor, since a stage may hide the folder.
  const fs::path output = path_of(lock_) / "output";
  const fs::path errors = path_of(lock_) / "errors";
  const Fd output_file = open_path(output, O_WRONLY | O_CREAT | O_TRUNC);
  const Fd errors_file = open_path(errors, O_WRONLY | O_CREAT | O_TRUNC);
  command.descriptors.insert({{1, output_file.get()}, {2, errors_file.get()}});
  pass_capabilities_to_children();
  const pid_t child = spawn(command);

  const Fd exit_notice = exit_notice_of(child);
  std::array<pollfd, 2> events{{{exit_notice.get(), POLLIN}, {interrupts_.get(), POLLIN}}};
  const Deadline deadline = deadline_in(max_stage_time);
  const auto within_limits = [&] {
    return deadline_in({}) < deadline &&
           stat_of(output_file).st_size + stat_of(errors_file).st_size <= max_stage_output;
  };
  while (::poll(events.data(), events.size(), 1000) <= 0 && within_limits()) {
  }
  const bool exited = events[0].revents != 0;
  if (!exited) ::kill(-child, SIGKILL);
  const int exit_code = wait_for_exit(child);
  stop_if_interrupted();
  if (!exited) {
    fail(ErrorCode::failed, "{} ran for more than {} or printed more than {}, so no image was made",
         subject, format_duration(max_stage_time), format_size(max_stage_output));
  }
  if (exit_code == 0) return read_all(open_path(output, O_RDONLY).get(), mib);
  std::string message = subject + " failed, so no image was made:";
  append_line(message, last_words(output));
  append_line(message, last_words(errors));
  throw Error(ErrorCode::failed, message);
}

void ImageDraft::stop_if_interrupted() const {
  signalfd_siginfo signal{};
  if (::read(interrupts_.get(), &signal, sizeof signal) > 0) {
    fail(ErrorCode::unavailable, "interrupted, so no image was made");
  }
}

std::string ImageDraft::publish(const std::string& name, const ImageInfo& info) {
  stop_if_interrupted();
  return images_.publish(name, root().parent_path(), info);
}

}  // namespace sandkeep::container
