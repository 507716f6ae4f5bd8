#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Reply> interrupt(Call& call) {
  sandbox::Sandbox& sandbox = call.find_sandbox();
  call.use = sandbox.use();
  const Deadline deadline = std::max(call.deadline, deadline_in(std::chrono::seconds(10)));
  const bool setting_up = sandbox.setting_up();
  const std::vector<sandbox::StepNumber> stopped = co_await sandbox.steps().interrupt_all(deadline);
  if (stopped.empty()) {
    co_return Reply{.text = setting_up
                                ? "The setup script was stopped. The next call starts it afresh."
                                : "No step was running, so nothing has changed."};
  }

  Reply reply = describe(co_await sandbox.steps().await(stopped.front(), deadline));
  if (reply.status == guest::Status::running) {
    reply.advice = fmt::format(
        "Step {0} is stopping, and its variables are being recovered. Call "
        "status with step={0} and wait=45.",
        stopped.front());
  }
  std::vector<std::string> dropped;
  for (const sandbox::StepNumber step : std::span(stopped).subspan(1)) {
    dropped.push_back(std::to_string(step));
  }
  if (!dropped.empty()) {
    append_line(reply.advice,
                fmt::format("Dropped {} that had not started: {}.",
                            count_of(dropped.size(), "queued step"), join(dropped, ", ")));
  }
  co_return reply;
}

}  // namespace

Tool interrupt_tool() {
  return {
      {.name = "interrupt",
       .title = "Interrupt the running step",
       .description =
           "Stop the sandbox's running step and drop its queued ones. Variables, files and "
           "earlier background jobs are kept, even if the step is stuck in native code. Use "
           "this, not `end_sandbox` or a new sandbox, when something hangs or takes too long. "
           "It does nothing if no step is running.",
       .parameters = {{"sandbox_id", mcp::Type::string, mcp::Need::required, "The sandbox's ID."}},
       .effect = mcp::Effect::additive,
       .idempotent = true},
      interrupt};
}

}  // namespace sandkeep::tools
