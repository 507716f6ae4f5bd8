#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/facts.hpp"
#include "sandkeep/tools/listing.hpp"
#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::int64_t max_sandboxes_listed = 20;

std::string describe_environment(const config::Environment& environment) {
  std::string text = fmt::format("image {}, network {}, profile {}", environment.image,
                                 egress::name_of(environment.network), environment.profile);
  if (environment.depth != "standard") text += ", depth " + environment.depth;
  if (!environment.setup.empty()) text += ", with a setup script";
  if (!environment.description.empty()) text += ". " + abbreviate(environment.description, 300);
  return text;
}

Task<Reply> list_sandboxes(Call& call) {
  sandbox::Host& host = call.registry.host();
  auto [summaries, gap] = co_await list_everywhere(call.registry, call.account,
                                                   sandbox::Phase::live, max_sandboxes_listed + 1);
  const bool more = std::ssize(summaries) > max_sandboxes_listed;
  if (more) summaries.erase(max_sandboxes_listed);

  Reply reply{.text = gap};
  if (!summaries.empty()) {
    append_line(
        reply.text,
        "Sandboxes, last used first. Use one only if this chat made it or the user names it:");
  } else if (gap.empty()) {
    reply.text = R"(This account has no sandboxes. Pass sandbox_id "new" to make one.)";
  }
  for (const Json& summary : summaries) append_line(reply.text, describe_summary(summary));
  if (more) append_line(reply.text, "… and older ones, which `sandkeep ls` shows.");
  const std::shared_ptr<const config::Config> config = host.config.current();
  append_line(reply.text, "Environments for new_sandbox:");
  for (const auto& [name, environment] : config->environments) {
    if (!config->accounts.may_use_environment(call.account, name)) continue;
    append_line(reply.text, fmt::format("{}: {}", name, describe_environment(environment)));
  }
  append_line(reply.text, "Profiles for new_sandbox:");
  for (const auto& [name, resources] : config->profiles) {
    append_line(reply.text, fmt::format("{}: {}", name, describe_resources(resources)));
  }
  co_return reply;
}

Task<Reply> show_step(Call& call, sandbox::StepNumber number) {
  const sandbox::StepRecord step =
      co_await call.await_step(number, std::min(call.deadline, deadline_in(call.seconds("wait"))));
  Reply reply = describe(step);
  const std::string_view code = utf8_prefix(step.code, 4000);
  reply.text = fmt::format(
      "Step {} ({}):\n{}{}\nOutput:\n{}", number, Json(step.language).get<std::string>(),
      trim(code), code.size() < step.code.size() ? "\n[… the rest of the code is cut]" : "",
      reply.text);
  co_return reply;
}

Task<Reply> status(Call& call) {
  const sandbox::StepNumber step = call.count("step", 0);
  if (call.text("sandbox_id").empty() || call.text("sandbox_id") == "new") {
    if (step > 0) fail(ErrorCode::invalid, "`step` needs the `sandbox_id` of its sandbox");
    co_return co_await list_sandboxes(call);
  }
  sandbox::Sandbox& sandbox = call.find_sandbox();
  Reply reply;
  if (step > 0) {
    reply = co_await show_step(call, step);
  } else {
    co_await sandbox.steps().wait_until_idle(
        std::min(call.deadline, deadline_in(call.seconds("wait"))));
    reply.text = describe_sandbox(co_await examine(sandbox));
    sandbox.require_live();  // It may have expired meanwhile.
  }
  reply.notices.add(sandbox.record().details.notices);
  reply.facts["state"] = state_of(sandbox);
  co_return reply;
}

}  // namespace

Tool status_tool() {
  return {
      {.name = "status",
       .title = "Show sandboxes, variables and steps",
       .description =
           "With a sandbox_id: what the sandbox holds (variables with their sizes, mounts, "
           "packages, steps), its use against its limits, and when it expires. Call it first "
           "when the user gives an ID to resume. With `step` too: that step's code and result, "
           "which is how you wait for one that answered `running`. With no ID: this account's "
           "sandboxes, and the environments and profiles on offer. It never waits behind a step.",
       .parameters = {{"sandbox_id", mcp::Type::string, mcp::Need::optional,
                       "The sandbox's ID. Leave it out to list them all."},
                      {"step", mcp::Type::integer, mcp::Need::optional, "A step's number."},
                      {"wait", mcp::Type::number, mcp::Need::optional,
                       "Seconds to wait for the step to end, up to about 45. Default: 0."}},
       .effect = mcp::Effect::none,
       .idempotent = true},
      status};
}

}  // namespace sandkeep::tools
