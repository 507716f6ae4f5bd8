#include "sandkeep/transport/stdio.hpp"

#include <array>
#include <csignal>
#include <semaphore>
#include <thread>

#include <boost/asio/post.hpp>

#include "sandkeep/tools/toolbox.hpp"
#include "sandkeep/transport/daemon_link.hpp"

namespace sandkeep::transport {
namespace {

mcp::ToolResult failure_result(const Error& error, const Json& step) {
  tools::Reply reply{.text = error.what(), .status = guest::Status::error, .is_error = true};
  if (error.code() != ErrorCode::disconnected) return tools::to_result(std::move(reply), "");
  if (step.is_null()) {
    reply.text =
        "The sandkeep daemon stopped during this call, which may or may not have taken "
        "effect. Sandboxes are unharmed, and the next call starts the daemon again.";
    return tools::to_result(std::move(reply), "");
  }
  reply = {
      .text = fmt::format("The sandkeep daemon stopped, but step {0} goes on without it. Do not "
                          "send it again: call status with step={0} and wait=45.",
                          dump_json(step.at("step"))),
      .status = guest::Status::running,
      .facts = {{"step", step.at("step")}}};
  return tools::to_result(std::move(reply), step.at("sandbox_id"));
}

class StdioServer final : public mcp::Driver {
 public:
  explicit StdioServer(config::ConfigFile& config)
      : catalog_(tools::catalog(*config.current())), session_(catalog_, *this), daemon_(config) {}

  Task<> run() {
    // Standard input may be a file, which the event loop cannot watch.
    std::thread([this] { read_input(); }).detach();
    co_await changed_.wait([&] { return input_ended_; });
    // A script that pipes in its requests still gets the replies that come quickly.
    co_await changed_.wait([&] { return calls_.empty(); }, deadline_in(Duration(1500)));
  }

  void send(const Json& message) override {
    write_all(STDOUT_FILENO, dump_json(message) + '\n', "standard output");
  }

  void start_call(mcp::Ticket ticket, std::string tool, Json arguments) override {
    calls_[ticket] = {};
    start(forward(ticket, {{{"name", std::move(tool)}, {"arguments", std::move(arguments)}}}));
  }

  void cancel_call(mcp::Ticket ticket) override { calls_.at(ticket).cancel(); }

 private:
  void read_input() {
    mcp::LineSplitter lines([this](mcp::Line line) {
      backlog_.acquire();
      asio::post(event_loop(), [this, line = std::move(line)] {
        backlog_.release();
        session_.receive(line);
      });
    });
    std::array<char, 64 * kib> bytes;
    for (ssize_t count = 0;
         (count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, bytes.data(), bytes.size()))) > 0;) {
      lines.feed({bytes.data(), static_cast<std::size_t>(count)});
    }
    lines.feed("\n");
    asio::post(event_loop(), [this] {
      input_ended_ = true;
      changed_.notify_all();
    });
  }

  Task<> forward(mcp::Ticket ticket, Frame request) {
    Json step;
    rpc::Observer& observer = calls_.at(ticket);
    observer.on_report = [&](const Json& report) {
      if (report.contains("step")) step = report;
      if (report.contains("message")) session_.report_progress(ticket, report["message"]);
    };
    mcp::ToolResult result;
    try {
      result = (co_await daemon_.call("tool", std::move(request), &observer)).body;
    } catch (const Error& error) {
      result = failure_result(error, step);
    } catch (const std::exception& error) {
      result = failure_result(Error(ErrorCode::failed, error.what()), step);
    }
    calls_.erase(ticket);
    changed_.notify_all();
    session_.complete(ticket, std::move(result));
  }

  mcp::Catalog catalog_;
  mcp::Session session_;
  DaemonLink daemon_;
  std::map<mcp::Ticket, rpc::Observer> calls_;
  /// Bounds the messages that are read and not yet handled.
  std::counting_semaphore<> backlog_{16};
  bool input_ended_ = false;
  Condition changed_;
};

}  // namespace

void serve_stdio(config::ConfigFile& config) {
  // An app may have set this to be ignored; a closed output means that the app is gone.
  std::signal(SIGPIPE, SIG_DFL);
  StdioServer server(config);
  run_until_done(server.run());
}

}  // namespace sandkeep::transport
