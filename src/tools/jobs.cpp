#include "sandkeep/tools/jobs.hpp"

#include "sandkeep/tools/resources.hpp"
#include "sandkeep/tools/skills.hpp"
#include "sandkeep/tools/tasks.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Json> do_call(accounts::Directory& directory, accounts::Identity caller, mcp::Job job,
                   std::shared_ptr<rpc::Exchange> exchange) {
  const std::string tool = text_parameter(job.params, "name");
  mcp::ToolResult result =
      co_await call_tool(directory, caller, tool, std::move(job.params.at("arguments")), exchange);
  std::optional<Json> task;
  if (job.accepts_task) task = task_for(directory.registry(), caller.account, tool, result);
  co_return task ? std::move(*task) : mcp::call_result(std::move(result));
}

mcp::ToolResult failure_result(const Error& error, const Json& step) {
  Reply reply{.text = error.what(), .status = guest::Status::error, .is_error = true};
  if (error.code() != ErrorCode::disconnected) return to_result(std::move(reply), "");
  if (step.is_null()) {
    reply.text =
        "The sandkeep daemon stopped during this call, which may or may not have taken "
        "effect. Sandboxes are unharmed, and the next daemon takes them up.";
    return to_result(std::move(reply), "");
  }
  reply = {
      .text = fmt::format("The sandkeep daemon stopped, but step {0} goes on without it. Do not "
                          "send it again: call status with step={0} and wait=45.",
                          dump_json(step.at("step"))),
      .status = guest::Status::running,
      .facts = {{"step", step.at("step")}}};
  return to_result(std::move(reply), step.at("sandbox_id"));
}

}  // namespace

Task<Json> do_job(accounts::Directory& directory, accounts::Identity caller, mcp::Job job,
                  std::shared_ptr<rpc::Exchange> exchange) {
  if (job.method == "tools/call") {
    return do_call(directory, std::move(caller), std::move(job), std::move(exchange));
  }
  if (job.method.starts_with("tasks/")) return do_task_job(directory, caller, job);
  if (is_skill_job(job)) return do_skill_job(directory, caller, job);
  return do_resource_job(directory, caller, job);
}

Error too_busy(std::size_t open_calls) {
  return {ErrorCode::unavailable,
          fmt::format("Busy: {} calls are open. Try again when some have finished.", open_calls)};
}

JobRelay::JobRelay(mcp::Session& session, mcp::Ticket ticket, const mcp::Job& job)
    : session_(session), ticket_(ticket), is_call_(job.method == "tools/call") {}

void JobRelay::report(const Json& report) {
  if (report.contains("step")) step_ = report;
  if (report.contains("message")) session_.report_progress(ticket_, report["message"]);
}

void JobRelay::complete(Json result) {
  session_.complete(ticket_, std::move(result));
}

void JobRelay::fail(const std::exception& failure) {
  const auto* const known = dynamic_cast<const Error*>(&failure);
  const Error error(known != nullptr ? known->code() : ErrorCode::failed, failure.what());
  if (is_call_) {
    complete(mcp::call_result(failure_result(error, step_)));
  } else {
    session_.refuse(ticket_, error);
  }
}

const std::string& text_parameter(const Json& params, const char* name) {
  if (!params.contains(name) || !params[name].is_string()) {
    fail(ErrorCode::invalid, "`{}` must be a string", name);
  }
  return params[name].get_ref<const std::string&>();
}

}  // namespace sandkeep::tools
