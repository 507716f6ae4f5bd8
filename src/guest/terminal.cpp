#include "sandkeep/guest/terminal.hpp"

#include <fcntl.h>
#include <pty.h>

#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"

namespace sandkeep::guest {

Terminal::Terminal(const Launcher& launcher, Command shell, unsigned short rows,
                   unsigned short columns)
    : master_(open_path("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK)) {
  check(::unlockpt(master_.get()), "open a terminal");
  // By name, since gVisor has no TIOCGPTPEER.
  unsigned number = 0;
  check(::ioctl(master_.get(), TIOCGPTN, &number), "open a terminal");
  const Fd slave = open_path(fmt::format("/dev/pts/{}", number), O_RDWR | O_NOCTTY);
  resize(rows, columns);
  Pipe report = make_pipe();
  ::fcntl(report.reader.get(), F_SETFL, O_NONBLOCK);
  shell.descriptors = {
      {0, slave.get()}, {1, slave.get()}, {2, slave.get()}, {3, report.writer.get()}};
  spawn(launcher.shepherded(std::move(shell)));
  exit_report_ = std::move(report.reader);
}

Task<Frame> Terminal::read() {
  last_read_ = Deadline::clock::now();
  co_await readable(master_.get(), deadline_in(Duration(250)));
  Frame frame;
  std::array<char, 16 * kib> bytes{};
  if (const ssize_t count = ::read(master_.get(), bytes.data(), bytes.size()); count > 0) {
    frame.payload.assign(bytes.data(), count);
  } else if (const std::optional<int> exit_code = reported_exit_code(exit_report_)) {
    frame.body["exit_code"] = *exit_code;
  }
  co_return frame;
}

Task<> Terminal::write(std::string keys) {
  while (!keys.empty() && !abandoned()) {
    const ssize_t count = ::write(master_.get(), keys.data(), keys.size());
    if (count < 0 && errno != EAGAIN) break;
    if (count < 0) co_await sleep_for(Duration(5));
    keys.erase(0, std::max<ssize_t>(count, 0));
  }
}

void Terminal::resize(unsigned short rows, unsigned short columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

bool Terminal::abandoned() const {
  return Deadline::clock::now() - last_read_ > std::chrono::minutes(1);
}

}  // namespace sandkeep::guest
