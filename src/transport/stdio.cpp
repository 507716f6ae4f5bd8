#include "sandkeep/transport/stdio.hpp"

#include <csignal>

#include "sandkeep/base/installation.hpp"
#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/tools/toolbox.hpp"
#include "sandkeep/transport/daemon_link.hpp"
#include "sandkeep/transport/standard_streams.hpp"

namespace sandkeep::transport {
namespace {

constexpr std::size_t max_open_jobs = 256;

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
    mcp::LineSplitter lines([this](const mcp::Line& line) { session_.receive_line(line); });
    co_await streams_.read_all([&](std::string_view bytes) { lines.feed(bytes); });
    lines.feed("\n");
    // A script that pipes in its requests still gets the replies that come quickly.
    co_await changed_.wait([&] { return calls_.empty(); }, deadline_in(Duration(1500)));
    co_await streams_.drain();
  }

  void send(mcp::Outgoing message) override { streams_.write(std::move(message.text) + '\n'); }

  void start_job(mcp::Ticket ticket, mcp::Job job) override {
    if (calls_.size() >= max_open_jobs) {
      tools::JobRelay(session_, ticket, job).fail(tools::too_busy(max_open_jobs));
      return;
    }
    calls_[ticket] = {};
    start(forward(ticket, std::move(job)));
  }

  void cancel_job(mcp::Ticket ticket) override { calls_.at(ticket).cancel(); }

 private:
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
  StandardStreams streams_;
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
