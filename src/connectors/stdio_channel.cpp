#include <fcntl.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "sandkeep/base/exit_notice.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/channel.hpp"
#include "sandkeep/connectors/message_reader.hpp"

namespace sandkeep::connectors {
namespace {

/// Leaves a watcher in the connector's process group, which ends the whole group once descriptor 3
/// is closed at our end. So not even a killed daemon leaves a connector or its children behind.
constexpr const char* tethered_start = R"(
(/bin/sh -c 'trap "" TERM; read -r _; kill -TERM 0; command -p sleep 1; kill -KILL 0' \
  <&3 >/dev/null 2>&1 &)
exec "$@" 3<&-)";

using PipeEnd = asio::posix::stream_descriptor;

class StdioChannel final : public Channel {
 public:
  using Channel::Channel;

  void run(const std::shared_ptr<StdioChannel>& self) {
    Pipe input = make_pipe();
    Pipe output = make_pipe();
    Pipe errors = make_pipe();
    Pipe tether = make_pipe();
    ::fcntl(output.reader.get(), F_SETPIPE_SZ, mib);
    Command command = tethered_command();
    command.descriptors = {{0, input.reader.get()},
                           {1, output.writer.get()},
                           {2, errors.writer.get()},
                           {3, tether.reader.get()}};
    const pid_t process = spawn(command);
    tether_ = std::move(tether.writer);
    input_.assign(input.writer.release());
    output_.assign(output.reader.release());
    errors_.assign(errors.reader.release());
    start(read_output(self));
    start(read_errors(self));
    start(reap(self, process));
  }

  void close() override {
    tether_.close();
    input_.close();
    output_.close();
    errors_.close();
  }

 private:
  [[nodiscard]] Command tethered_command() const {
    const config::Connector& settings = launch().settings;
    if (!fs::is_directory(settings.directory)) {
      fail(ErrorCode::failed, "has a `directory` that does not exist");
    }
    Command command{.arguments = settings.command, .directory = settings.directory};
    command.arguments.insert(command.arguments.begin(), {"/bin/sh", "-c", tethered_start, "sh"});
    std::vector<std::string>& entries = command.environment.emplace();
    for (const auto& [name, value] : launch().environment) {
      entries.push_back(fmt::format("{}={}", name, value));
    }
    return command;
  }

  Task<> transmit(Id id, Json message, egress::Headers /*headers*/,
                  Deadline /*deadline*/) override {
    // Cancelled calls give up their places, yet wait here for as long as the connector reads none.
    constexpr std::size_t max_unsent = 64;
    if (id != 0 && unsent_ >= max_unsent) {
      expire();
      fail(ErrorCode::unavailable, "has stopped reading its input");
    }
    ++unsent_;
    const Turnstile::Turn turn = co_await writing_.enter();
    --unsent_;
    if (id != 0 && !awaits(id)) co_return;
    const std::string line = dump_json(message) + '\n';
    // If this fails the connector is on its way out, and `reap` will say how it ended.
    co_await asio::async_write(input_, asio::buffer(line), asio::as_tuple(asio::use_awaitable));
  }

  /// Empty at the end. The piece lies in `buffer`.
  static Task<std::string_view> read_pipe(PipeEnd* pipe, std::span<char> buffer) {
    const auto [error, count] = co_await pipe->async_read_some(
        asio::buffer(buffer.data(), buffer.size()), asio::as_tuple(asio::use_awaitable));
    co_return std::string_view(buffer.data(), count);
  }

  Task<> read_messages() {
    MessageReader reader(launch().intake);
    std::string buffer(64 * kib, '\0');
    for (std::string_view piece; !(piece = co_await read_pipe(&output_, buffer)).empty();) {
      for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
        co_await reader.feed(piece.substr(0, end));
        if (std::optional<Message> message = co_await reader.take()) receive(std::move(*message));
        piece.remove_prefix(end + 1);
      }
      co_await reader.feed(piece);
    }
  }

  static Task<> read_output(std::shared_ptr<StdioChannel> self) {
    if (const auto failure = co_await failure_of(self->read_messages())) {
      self->break_off({ErrorCode::failed, *failure});
    }
    // Gives it a moment to exit with a code of its own.
    co_await self->changed_.wait([&] { return self->exited_; }, deadline_in(Duration(500)));
    self->tether_.close();
    self->note_end_of_pipe();
  }

  static Task<> read_errors(std::shared_ptr<StdioChannel> self) {
    std::string buffer(16 * kib, '\0');
    std::string unmasked;
    const guest::Replacer& mask = self->launch().intake->mask;
    std::string& last = self->last_errors_;
    for (std::string_view piece; !(piece = co_await read_pipe(&self->errors_, buffer)).empty();) {
      last += mask.replace_decided(unmasked += piece);
      last = std::string(utf8_suffix(last, 2000));
    }
    last += mask.replace(unmasked);
    self->note_end_of_pipe();
  }

  void note_end_of_pipe() {
    --pipes_open_;
    changed_.notify_all();
  }

  static Task<> reap(std::shared_ptr<StdioChannel> self, pid_t process) {
    const Fd exit_notice = exit_notice_of(process);
    co_await readable(check(exit_notice.get(), "watch a connector"));
    const int exit_code = wait_for_exit(process);
    const bool dismissed = !self->output_.is_open();
    self->exited_ = true;
    self->changed_.notify_all();
    self->tether_.close();
    // Its last answer may still be in the pipe.
    co_await self->changed_.wait([&] { return self->pipes_open_ == 0; },
                                 deadline_in(std::chrono::seconds(5)));
    self->close();
    if (!dismissed) self->report_exit(exit_code);
  }

  void report_exit(int exit_code) {
    const std::string words =
        trim(last_errors_).empty() ? "" : fmt::format(": {}", trim(last_errors_));
    const std::string ending = fmt::format("exited with code {}", exit_code);
    launch().log(fmt::format("the connector {} {}{}", launch().name, ending, words));
    // Once it has served, what it printed may be about another account's calls.
    const bool served = !revision().empty();
    break_off({ErrorCode::disconnected,
               ending + (served ? ", and the next call starts it afresh" : words)});
  }

  Fd tether_;
  PipeEnd input_{event_loop()};
  PipeEnd output_{event_loop()};
  PipeEnd errors_{event_loop()};
  Turnstile writing_;
  std::size_t unsent_ = 0;
  std::string last_errors_;
  Condition changed_;
  int pipes_open_ = 2;
  bool exited_ = false;
};

}  // namespace

std::shared_ptr<Channel> open_stdio_channel(Launch launch) {
  const auto channel = std::make_shared<StdioChannel>(std::move(launch));
  channel->run(channel);
  return channel;
}

}  // namespace sandkeep::connectors
