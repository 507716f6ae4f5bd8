#include "sandkeep/tools/tasks.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/reply.hpp"

namespace sandkeep::tools {
namespace {

constexpr int poll_interval_ms = 1000;

struct TaskId {
  std::string sandbox;
  sandbox::StepNumber step = 0;

  static TaskId parse(std::string_view text) {
    const std::size_t dot = text.find('.');
    const TaskId id{std::string(text.substr(0, dot)),
                    static_cast<sandbox::StepNumber>(leading_number(text.substr(dot + 1)))};
    return id.text() == text ? id : TaskId{};
  }

  [[nodiscard]] std::string text() const { return fmt::format("{}.{}", sandbox, step); }
};

Json describe_task(sandbox::Sandbox& sandbox, const sandbox::StepRecord& step) {
  const bool working = step.result.status == guest::Status::running;
  const Timestamp now = sandbox.host().now();
  Json task = {{"taskId", TaskId{sandbox.id(), step.number}.text()},
               {"createdAt", format_timestamp(step.started_at)},
               {"lastUpdatedAt", format_timestamp(working ? now : step.finished_at)},
               {"ttlMs", (std::max(now, sandbox.record().due_at()) - step.started_at).count()},
               {"pollIntervalMs", poll_interval_ms}};
  if (working) {
    task["status"] = "working";
    std::string message =
        fmt::format("Step {} of sandbox {} has not ended.", step.number, sandbox.id());
    append_line(message, utf8_suffix(trim(step.result.output), 200));
    task["statusMessage"] = std::move(message);
    return task;
  }
  Reply reply = describe(step);
  reply.is_error = reply.status != guest::Status::ok;
  reply.notices.add(sandbox.record().details.notices);
  mcp::ToolResult result = to_result(std::move(reply), sandbox.id());
  if (step.result.status == guest::Status::interrupted) {
    task["status"] = "cancelled";
    task["statusMessage"] = std::move(result.text);
  } else {
    task["status"] = "completed";
    task["result"] = mcp::call_result(std::move(result));
    task["result"]["resultType"] = "complete";
  }
  return task;
}

Task<Json> act_on_task(accounts::Directory& directory, accounts::Identity caller, TaskId id,
                       std::string method) try {
  const std::shared_ptr<sandbox::Sandbox> sandbox =
      directory.registry().find(caller.account, id.sandbox);
  const sandbox::StepRecord step = co_await sandbox->steps().await(id.step, deadline_in({}));
  // Any step can be named as a task, so that must not get round the limits on an account's tools.
  const config::Accounts rules = sandbox->host().config.current()->accounts;
  const bool by_bash =
      step.language == guest::Language::bash && rules.may_use_tool(caller.account, "bash");
  if (!by_bash) rules.require_tool(caller.account, "run_script");

  if (method == "tasks/get") co_return describe_task(*sandbox, step);
  if (method == "tasks/cancel") co_await sandbox->steps().cancel({id.step});
  co_return Json::object();
} catch (const Error& error) {
  if (error.code() != ErrorCode::not_found) throw;
  fail(ErrorCode::not_found, "Unknown task: it never was, or its sandbox is gone.");
}

}  // namespace

std::optional<Json> task_for(sandbox::Registry& registry, const std::string& account,
                             std::string_view tool, const mcp::ToolResult& result) {
  const Json& facts = result.meta.at(result_key);
  const bool starts_steps = tool == "run_script" || tool == "bash";
  if (!starts_steps || facts.at("status") != "running" || !facts.contains("step")) return {};
  const auto sandbox = registry.find(account, facts.at("sandbox_id").get<std::string>());
  for (const sandbox::StepRecord* step : sandbox->steps().unfinished()) {
    if (step->number != facts["step"]) continue;
    Json task = describe_task(*sandbox, {.number = step->number,
                                         .started_at = step->started_at,
                                         .result = {.status = guest::Status::running}});
    task["resultType"] = "task";
    return task;
  }
  return {};
}

Task<Json> do_task_job(accounts::Directory& directory, const accounts::Identity& caller,
                       const mcp::Job& job) {
  const TaskId id = TaskId::parse(text_parameter(job.params, "taskId"));
  return directory.perform(
      caller,
      {.name = job.method, .sandbox = id.sandbox, .subject = fmt::format("step {}", id.step)},
      act_on_task(directory, caller, id, job.method));
}

}  // namespace sandkeep::tools
