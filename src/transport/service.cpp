#include "sandkeep/transport/service.hpp"

#include <fcntl.h>

#include "sandkeep/guest/layout.hpp"
#include "sandkeep/guest/transfer.hpp"
#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::transport {
namespace {

using sandbox::Force;
using sandbox::Phase;
using sandbox::Sandbox;

struct Request {
  accounts::Directory& directory;
  sandbox::Registry& registry;
  std::string account;
  std::function<void()> on_stopped;
  Frame frame;
  std::shared_ptr<rpc::Exchange> exchange;

  [[nodiscard]] Json& operator[](const char* key) { return frame.body.at(key); }

  std::shared_ptr<Sandbox> any_sandbox() {
    return registry.find(account, frame.body.at("id").get<std::string>());
  }

  std::shared_ptr<Sandbox> live_sandbox() {
    std::shared_ptr<Sandbox> sandbox = any_sandbox();
    sandbox->require_live();
    return sandbox;
  }
};

Task<Frame> serve_tool(Request request) {
  co_return Frame{co_await tools::call_tool(request.registry, request.account, request["name"],
                                            std::move(request["arguments"]), request.exchange)};
}

Task<Frame> serve_mcp(Request request) {
  mcp::Job job{request["method"], std::move(request["params"]), request["accepts_task"]};
  accounts::Identity caller{request.account, accounts::via_socket};
  co_return Frame{co_await tools::do_job(request.directory, std::move(caller), std::move(job),
                                         request.exchange)};
}

Task<Frame> serve_list(Request request) {
  Json summaries = Json::array();
  for (const Phase phase : {Phase::live, Phase::ended, Phase::expired, Phase::purged}) {
    if (phase != Phase::live && !request["all"]) break;
    for (Json& summary : tools::summarize(request.registry, request.account, phase, -1)) {
      summaries.push_back(std::move(summary));
    }
  }
  co_return Frame{std::move(summaries)};
}

Task<Frame> serve_show(Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  co_return Frame{co_await tools::examine(*sandbox)};
}

/// Runs a step to its end, however long that takes.
Task<Frame> serve_run(Request request) {
  const std::shared_ptr<Sandbox> sandbox =
      request["id"] == "new" ? co_await request.registry.create(request.account, {})
                             : request.live_sandbox();
  const sandbox::StepNumber number =
      sandbox->steps().submit(request["language"], std::move(request.frame.payload),
                              Duration(request["timeout_ms"]), request.exchange);
  sandbox::StepRecord step = co_await sandbox->steps().await(number, never);
  if (request.exchange->attended()) step.result.notices.add(sandbox->take_notices());
  co_return Frame{{{"id", sandbox->id()}, {"step", number}, {"result", step.result}},
                  std::move(step.result.output)};
}

Task<Frame> serve_hibernate(Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  if (request["interrupt"]) co_await sandbox->stop_steps();
  const Duration patience = request.registry.host().config.current()->inline_wait;
  if (!co_await sandbox->steps().wait_until_idle(deadline_in(patience))) {
    fail(ErrorCode::unavailable, "{} is running a step; wait for it, or add --interrupt",
         sandbox->id());
  }
  co_return Frame{(co_await sandbox->hibernate(Force::ordered)).value()};
}

Task<Frame> serve_restore(Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  if (sandbox->record().phase != Phase::live) request.registry.require_allowance(request.account);
  co_await sandbox->reopen();
  co_return Frame{co_await tools::examine(*sandbox)};
}

Task<Frame> serve_stop(Request request) {
  Json report =
      co_await request.registry.shut_down(request["force"] ? Force::discard : Force::ordered);
  if (report.at("stopped")) request.on_stopped();
  co_return Frame{std::move(report)};
}

Task<Frame> serve_trial(Request request) {
  co_return Frame{co_await request.registry.trial(true)};
}

/// A sandbox that is gone has no agent, but its outputs can still be read.
Task<Frame> serve_fetch(Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  const fs::path in_outputs = guest::layout::resolve(request["path"])
                                  .lexically_normal()
                                  .lexically_relative(guest::layout::outputs);
  const bool is_output = !in_outputs.empty() && *in_outputs.begin() != "..";
  if (sandbox->record().phase == Phase::live || !is_output) {
    sandbox->require_live();
    co_return co_await sandbox->ask("fetch", std::move(request.frame));
  }
  co_return co_await off_loop([&] {
    fs::create_directories(sandbox->folders().outputs);
    const Fd outputs = open_path(sandbox->folders().outputs, O_PATH);
    return guest::read_piece(open_beneath(outputs, in_outputs, guest::reading_flags()),
                             request["offset"]);
  });
}

Task<Frame> serve_write(Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  sandbox->disk().reserve(request.frame.payload.size());
  co_return co_await sandbox->ask("write", std::move(request.frame));
}

/// Passes a request on to the agent as it is.
Task<Frame> relay(std::string operation, Request request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  co_return co_await sandbox->ask(std::move(operation), std::move(request.frame));
}

}  // namespace

rpc::Handler make_service(accounts::Directory& directory, std::string account,
                          std::function<void()> on_stopped) {
  return [&directory, account, on_stopped](std::string operation, Frame frame,
                                           std::shared_ptr<rpc::Exchange> exchange) {
    static const std::map<std::string, Task<Frame> (*)(Request)> operations{
        {"tool", serve_tool},
        {"list", serve_list},
        {"show", serve_show},
        {"run", serve_run},
        {"hibernate", serve_hibernate},
        {"restore", serve_restore},
        {"stop", serve_stop},
        {"trial", serve_trial},
        {"fetch", serve_fetch},
        {"write", serve_write},
        {"mcp", serve_mcp}};
    Request request{directory,  directory.registry(), account,
                    on_stopped, std::move(frame),     std::move(exchange)};
    if (operation == "terminal" || operation == "execute")
      return relay(operation, std::move(request));
    const auto found = operations.find(operation);
    if (found == operations.end()) {
      fail(ErrorCode::invalid,
           "the running daemon is older and cannot {}; `sandkeep stop` renews it", operation);
    }
    return found->second(std::move(request));
  };
}

}  // namespace sandkeep::transport
