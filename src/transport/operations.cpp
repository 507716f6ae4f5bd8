#include "sandkeep/transport/operations.hpp"

#include "sandkeep/guest/transfer.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/file_source.hpp"
#include "sandkeep/sandbox/origin.hpp"
#include "sandkeep/tools/facts.hpp"
#include "sandkeep/tools/listing.hpp"

namespace sandkeep::transport {
namespace {

using sandbox::Force;
using sandbox::Phase;
using sandbox::Sandbox;

Task<Frame> serve_list(Request& request) {
  Json summaries = Json::array();
  std::string gap;
  for (const Phase phase : {Phase::live, Phase::ended, Phase::expired, Phase::purged}) {
    if (phase != Phase::live && !request["all"]) break;
    const tools::Listing part =
        co_await tools::list_everywhere(request.registry, request.account, phase, -1);
    summaries.insert(summaries.end(), part.summaries.begin(), part.summaries.end());
    if (!part.gap.empty()) gap = part.gap;
  }
  request.warn(gap);
  co_return Frame{std::move(summaries)};
}

Task<Frame> serve_show(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  Json facts = co_await tools::examine(*sandbox);
  if (const cluster::Peers& peers = request.directory.peers(); peers.enabled()) {
    facts["replica"] = peers.self();
  }
  co_return Frame{std::move(facts)};
}

/// Runs a step to its end, however long that takes.
Task<Frame> serve_run(Request& request) {
  if (request["id"] == "new") {
    sandbox::require_allowed_in_new(*request.directory.config(), request.action.tool);
    request["id"] = request.action.sandbox =
        (co_await request.registry.create(request.account, {}))->id();
  }
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  const sandbox::StepNumber number =
      sandbox->steps().submit(request["language"], std::move(request.frame.payload),
                              Duration(request["timeout_ms"]), request.exchange);
  request.action.subject = fmt::format("step {}", number);
  sandbox::StepRecord step = co_await sandbox->steps().await(number, never);
  request.outcome = Json(step.result.status);
  if (request.exchange->attended()) step.result.notices.add(sandbox->take_notices());
  co_return Frame{{{"id", sandbox->id()}, {"step", number}, {"result", step.result}},
                  std::move(step.result.output)};
}

Task<Frame> serve_hibernate(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  if (request["interrupt"]) co_await sandbox->stop_steps();
  const Duration patience = request.registry.host().config.current()->inline_wait;
  if (!co_await sandbox->steps().wait_until_idle(deadline_in(patience))) {
    fail(ErrorCode::unavailable, "{} is running a step; wait for it, or add --interrupt",
         sandbox->id());
  }
  co_return Frame{(co_await sandbox->hibernate(Force::ordered)).value()};
}

Task<Frame> serve_restore(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  co_await request.registry.restore(sandbox);
  co_return Frame{co_await tools::examine(*sandbox)};
}

Task<Frame> serve_stop(Request& request) {
  Json report =
      co_await request.registry.shut_down(request["force"] ? Force::discard : Force::ordered);
  if (!report.at("stopped")) co_return Frame{std::move(report)};
  if (const auto copies = request.registry.host().copies) {
    report["backup"] = co_await copies->sign_off();
  }
  request.on_stopped();
  co_return Frame{std::move(report)};
}

Task<Frame> serve_backup(Request& request) {
  const std::shared_ptr<sandbox::Copies> copies = request.registry.host().copies;
  if (!copies) {
    fail(ErrorCode::invalid,
         "the daemon was started without [backup] in its configuration; add that, and run "
         "`sandkeep stop`");
  }
  co_return Frame{co_await copies->catch_up(request["wait"])};
}

Task<Frame> serve_trial(Request& request) {
  co_return Frame{co_await request.registry.trial(true)};
}

/// A sandbox that is gone has no agent, but its outputs can still be read.
Task<Frame> serve_fetch(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.any_sandbox();
  const std::optional<fs::path> output = sandbox::within_outputs(request["path"]);
  const bool on_host =
      sandbox->record().phase != Phase::live || request.frame.body.value("on_host", false);
  if (!on_host || !output) {
    co_return co_await request.live_sandbox()->ask("fetch", std::move(request.frame));
  }
  sandbox->require_tool(request.action.tool);
  co_return co_await off_loop([&] {
    return guest::read_piece(sandbox::open_output(sandbox->folders(), *output), request["offset"]);
  });
}

Task<Frame> serve_write(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  sandbox->disk().reserve(request.frame.payload.size());
  co_return co_await sandbox->ask("write", std::move(request.frame));
}

Task<Frame> serve_terminal(Request& request) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  co_return co_await sandbox->ask("terminal", std::move(request.frame));
}

/// Returns what a shell prints for `script`, in which $0 is the request's path.
Task<Frame> run_on_path(Request& request, const char* script) {
  const std::shared_ptr<Sandbox> sandbox = request.live_sandbox();
  const Json arguments = {"sh", "-c", script, request["path"]};
  co_return co_await sandbox->ask("execute", {{{"arguments", arguments}}});
}

Task<Frame> serve_make_folder(Request& request) {
  return run_on_path(request, R"(mkdir -p -- "$0")");
}

Task<Frame> serve_is_folder(Request& request) {
  const Frame answer = co_await run_on_path(request, R"([ ! -d "$0" ] || echo folder)");
  co_return Frame{!answer.payload.empty()};
}

}  // namespace

std::shared_ptr<Sandbox> Request::any_sandbox() {
  return registry.find(account, frame.body.at("id").get<std::string>());
}

std::shared_ptr<Sandbox> Request::live_sandbox() {
  std::shared_ptr<Sandbox> sandbox = any_sandbox();
  sandbox->require_live();
  sandbox->require_tool(action.tool);
  return sandbox;
}

const Operation* find_operation(const std::string& name) {
  static const std::map<std::string, Operation> operations{
      {"list", {serve_list, "status"}},
      {"show", {serve_show, "status"}},
      {"run", {serve_run, "run_script"}},
      {"terminal", {serve_terminal, "bash", true}},
      {"fetch", {serve_fetch, "read_file", true}},
      {"write", {serve_write, "write_file", true}},
      {"make_folder", {serve_make_folder, "write_file"}},
      {"is_folder", {serve_is_folder, "write_file"}},
      {"hibernate", {serve_hibernate, "interrupt"}},
      {"restore", {serve_restore, "new_sandbox"}},
      {"stop", {serve_stop}},
      {"backup", {serve_backup}},
      {"trial", {serve_trial}}};
  if (const Operation* operation = find_memory_operation(name)) return operation;
  if (const Operation* granting = find_grant_operation(name)) return granting;
  const auto found = operations.find(name);
  if (found != operations.end()) return &found->second;
  const Operation* rebuilding = find_rebuild_operation(name);
  return rebuilding != nullptr ? rebuilding : find_account_operation(name);
}

}  // namespace sandkeep::transport
