#include "sandkeep/transport/stdio.hpp"

#include <fcntl.h>

#include <array>
#include <csignal>
#include <semaphore>
#include <thread>

#include <boost/asio/post.hpp>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/tools/toolbox.hpp"
#include "sandkeep/transport/daemon_link.hpp"

namespace sandkeep::transport {
namespace {

mcp::Catalog catalog_now(config::ConfigFile& config) {
  return tools::catalog(*config.current(), local_account());
}

class StdioServer final : public mcp::Driver {
 public:
  explicit StdioServer(config::ConfigFile& config)
      : catalog_(catalog_now(config)), session_(catalog_, *this), daemon_(config) {
    catalog_.prompts = [&config] { return catalog_now(config).prompts(); };
  }

  Task<> run() {
    // Standard input may be a file, which the event loop cannot watch.
    std::thread([this] { read_input(); }).detach();
    co_await changed_.wait([&] { return input_ended_; });
    // A script that pipes in its requests still gets the replies that come quickly.
    co_await changed_.wait([&] { return calls_.empty(); }, deadline_in(Duration(1500)));
  }

  void send(mcp::Outgoing message) override {
    write_all(STDOUT_FILENO, std::move(message.text) + '\n', "standard output");
  }

  void start_job(mcp::Ticket ticket, mcp::Job job) override {
    calls_[ticket] = {};
    start(forward(ticket, std::move(job)));
  }

  void cancel_job(mcp::Ticket ticket) override { calls_.at(ticket).cancel(); }

 private:
  void read_input() {
    mcp::LineSplitter lines([this](mcp::Line line) {
      backlog_.acquire();
      asio::post(event_loop(), [this, line = std::move(line)] {
        backlog_.release();
        session_.receive_line(line);
      });
    });
    ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, mib);  // A long message then needs fewer context switches.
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

  Task<> forward(mcp::Ticket ticket, mcp::Job job) {
    tools::JobRelay relay(session_, ticket, job);
    rpc::Observer& observer = calls_.at(ticket);
    observer.on_report = [&](const Json& report) { relay.report(report); };
    Frame request{{{"method", job.method}, {"accepts_task", job.accepts_task}}};
    request.body["params"] = std::move(job.params);
    try {
      relay.complete((co_await daemon_.call("mcp", std::move(request), &observer)).body);
    } catch (const std::exception& failure) {
      relay.fail(failure);
    }
    calls_.erase(ticket);
    changed_.notify_all();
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
