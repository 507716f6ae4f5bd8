#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <csignal>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"

namespace sandkeep::cli {
namespace {

/// Hands every key to the sandbox's terminal, until it is destroyed.
class RawMode {
 public:
  RawMode() {
    check(::tcgetattr(STDIN_FILENO, &original_), "read the terminal's settings");
    termios raw = original_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode() { ::tcsetattr(STDIN_FILENO, TCSADRAIN, &original_); }

 private:
  termios original_{};
};

class RemoteTerminal {
 public:
  explicit RemoteTerminal(Context& context) : context_(context) {}

  Task<> attend(int& exit_code) {
    co_await send("open");
    const RawMode raw;
    start(forward_keys());
    start(forward_resizes());
    for (;;) {
      const Frame frame = co_await send("read");
      write_all(STDOUT_FILENO, frame.payload, "standard output");
      if (!frame.body.contains("exit_code")) continue;
      exit_code = frame.body["exit_code"];
      co_return;
    }
  }

 private:
  Task<Frame> send(std::string action, std::string keys = {}) {
    winsize size{};
    ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return context_.daemon.call("terminal", {{{"id", context_.text("ID")},
                                              {"terminal", name_},
                                              {"action", action},
                                              {"type", environment_variable("TERM")},
                                              {"rows", size.ws_row},
                                              {"columns", size.ws_col}},
                                             std::move(keys)});
  }

  Task<> forward_keys() {
    std::array<char, 4096> keys{};
    // Opened anew, or waiting on it would make standard output non-blocking too.
    const Fd keyboard = open_path(::tcgetsid(STDIN_FILENO) < 0 ? "/proc/self/fd/0" : "/dev/tty",
                                  O_RDONLY | O_NOCTTY);
    for (;;) {
      co_await readable(keyboard.get());
      const ssize_t count = ::read(keyboard.get(), keys.data(), keys.size());
      if (count < 0 && errno == EAGAIN) continue;
      if (count <= 0) co_return;
      co_await send("write", std::string(keys.data(), count));
    }
  }

  Task<> forward_resizes() {
    asio::signal_set resizes(event_loop(), SIGWINCH);
    for (;;) {
      co_await resizes.async_wait(asio::use_awaitable);
      co_await send("resize");
    }
  }

  Context& context_;
  std::string name_ = random_token(16);
};

int shell_command(Context& context) {
  if (::isatty(STDIN_FILENO) == 0) return run_script(context, {"bash", read_script("-")});
  int exit_code = 0;
  RemoteTerminal terminal(context);
  run_until_done(terminal.attend(exit_code));
  return exit_code;
}

}  // namespace

Subcommands shell_commands() {
  return {{"shell", "Open a shell in a sandbox", {sandbox_id()}, shell_command}};
}

}  // namespace sandkeep::cli
