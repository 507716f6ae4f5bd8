#include "sandkeep/tools/call.hpp"

#include <cmath>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/routing.hpp"

namespace sandkeep::tools {
namespace {

constexpr Duration progress_interval{1000};
/// Work that cannot answer `running` gets this long even under a very short inline_wait.
constexpr Duration least_patience{20'000};
/// Each has a process or a thread on the host.
constexpr std::size_t max_errands = 16;

Task<Json> wake_sandbox(std::shared_ptr<sandbox::Sandbox> sandbox) {
  co_await sandbox->wake();
  co_return Json();
}

bool has_passed(Deadline deadline) {
  return Deadline::clock::now() >= deadline;
}

std::string_view last_line(std::string_view text) {
  text = trim(text);
  return text.substr(text.find_last_of("\r\n") + 1);
}

}  // namespace

std::string Call::take(const char* name) {
  return std::move(arguments.at(name).get_ref<std::string&>());
}

std::int64_t Call::count(const char* name, std::int64_t fallback) const {
  const std::int64_t number = arguments.value(name, std::int64_t{0});
  return number == 0 ? fallback : number;
}

Duration Call::seconds(const char* name) const {
  constexpr double century = 3.2e9;
  return Duration(std::llround(std::ceil(std::min(arguments.value(name, 0.0), century) * 1000)));
}

sandbox::Sandbox& Call::find_sandbox() {
  if (text("sandbox_id") == "new") {
    fail(ErrorCode::invalid, R"(this tool needs the ID of an existing sandbox, not "new")");
  }
  std::shared_ptr<sandbox::Sandbox> found = registry.find(account, text("sandbox_id"));
  found->require_live();
  found->require_tool(tool);
  return *(sandbox = std::move(found));
}

Task<sandbox::Sandbox*> Call::open_sandbox() {
  if (!sandbox && text("sandbox_id") == "new") {
    sandbox::require_allowed_in_new(*directory.config(), tool);
    sandbox = co_await registry.create(account, {});
  }
  if (!sandbox) find_sandbox();
  use = sandbox->use();
  co_return sandbox.get();
}

Task<Frame> Call::ask(std::string operation, Frame request) {
  co_await wake();
  co_return co_await sandbox->ask(std::move(operation), std::move(request),
                                  std::max(deadline, deadline_in(least_patience)));
}

Task<> Call::wake() {
  co_await open_sandbox();
  if (sandbox->ready()) co_return;
  if (!co_await await_setup()) {
    fail(ErrorCode::unavailable,
         "The environment's setup script is still running, and nothing was done. Call again.");
  }
  deadline = std::max(deadline, deadline_in(least_patience));
  const Pending<Json> waking(wake_sandbox(sandbox));
  if (!co_await await(waking, "Waking the sandbox")) {
    fail(ErrorCode::unavailable, "The sandbox is still waking, and nothing was done. Call again.");
  }
  waking.value();
}

Task<bool> Call::await_setup() {
  if (!sandbox->record().details.setup.pending()) co_return true;
  const Pending<Json> waking(wake_sandbox(sandbox));
  if (!co_await await(waking, "Running the environment's setup script")) co_return false;
  waking.value();
  co_return true;
}

Task<bool> Call::await(Pending<Json> work, std::string activity) {
  while (!co_await work.wait(std::min(deadline, deadline_in(progress_interval)))) {
    if (has_passed(deadline) || !exchange->attended()) co_return false;
    exchange->report({{"message", activity}});
  }
  co_return true;
}

Task<std::optional<Json>> Call::await_errand(std::string key, std::function<Task<Json>()> begin,
                                             std::string activity) {
  auto& errands = sandbox->errands();
  if (!errands.contains(key) && errands.size() >= max_errands) {
    std::erase_if(errands, [](const auto& errand) { return errand.second.done(); });
  }
  if (!errands.contains(key)) {
    if (errands.size() >= max_errands) {
      fail(ErrorCode::unavailable,
           "Busy: this sandbox has {} clones and copies under way. Call again when one is done.",
           max_errands);
    }
    errands.emplace(key, begin());
  }
  const Pending<Json> errand = errands.at(key);
  if (!co_await await(errand, std::move(activity))) co_return std::nullopt;
  errands.erase(key);
  co_return std::optional(errand.value());
}

Task<sandbox::StepRecord> Call::await_step(sandbox::StepNumber step, Deadline until) {
  for (;;) {
    sandbox::StepRecord record =
        co_await sandbox->steps().await(step, std::min(until, deadline_in(progress_interval)));
    const guest::StepResult& result = record.result;
    if (result.status != guest::Status::running || has_passed(until) || !exchange->attended()) {
      co_return record;
    }
    const std::string latest = abbreviate(last_line(result.output), 120);
    exchange->report({{"message", fmt::format("Step {} {}{}{}", step,
                                              result.started ? "is running" : "is queued",
                                              latest.empty() ? "" : ": ", latest)}});
  }
}

mcp::Parameter sandbox_parameter() {
  return {"sandbox_id", mcp::Type::string, mcp::Need::required,
          R"(The ID of this chat's sandbox, or "new" if this chat has none yet.)"};
}

mcp::Parameter timeout_parameter() {
  return {"timeout", mcp::Type::number, mcp::Need::optional,
          "Seconds after which the step is stopped. Default: none; a long step goes on in the "
          "background."};
}

Task<Reply> run_step(Call& call, guest::Language language, std::string code) {
  if (language == guest::Language::bash) call.tool = "bash";
  sandbox::Sandbox* sandbox = co_await call.open_sandbox();
  sandbox::Steps& steps = sandbox->steps();
  cluster::Peers& peers = call.directory.peers();
  // Its first caller may have hung up on another replica. If that cannot be known, one run is
  // safer.
  std::optional<sandbox::StepNumber> twin;
  if (peers.enabled()) twin = steps.find_awaited(language, code);
  if (twin && co_await roll_call(peers, call.account)) twin.reset();
  const sandbox::StepNumber step =
      twin ? *twin
           : steps.submit(language, std::move(code), call.seconds("timeout"), call.exchange);
  // Should the daemon die now, the client can still say where the result will be.
  call.exchange->report({{"sandbox_id", sandbox->id()}, {"step", step}});
  Reply reply = describe(co_await call.await_step(step, call.deadline));
  reply.is_error = reply.status != guest::Status::ok && reply.status != guest::Status::running;
  co_return reply;
}

}  // namespace sandkeep::tools
