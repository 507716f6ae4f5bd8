#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Json> close_sandbox(std::shared_ptr<sandbox::Sandbox> sandbox) {
  co_return (co_await sandbox->close(sandbox::Phase::ended)).dropped;
}

Task<Reply> end_sandbox(Call& call) {
  const std::string id = call.find_sandbox().id();
  const Duration grace(call.sandbox->record().details.grace_ms);
  // The sandbox is ended at once; only the saving for `restore` can take long.
  const Pending<Json> closing(close_sandbox(call.sandbox));
  Reply reply{
      .text = fmt::format(
          "Ended. Its outputs are kept, with a notebook of its steps: `sandkeep cp {0}:/outputs .` "
          "fetches them. For {1}, `sandkeep restore {0}` brings it back.",
          id, format_duration(grace))};
  if (co_await call.await(closing, "Saving the sandbox")) {
    reply.notices.lost = closing.value().at("lost");
  }
  co_return reply;
}

}  // namespace

Tool end_sandbox_tool() {
  return {
      {.name = "end_sandbox",
       .title = "End a sandbox",
       .description =
           "End a sandbox, giving up its variables and files; only /outputs stays. Call it only "
           "when the user asks. Do not call it to tidy up after a task: an idle sandbox costs "
           "nothing and expires by itself, and the user may want it in another chat. To stop a "
           "step, use `interrupt`.",
       .parameters = {{"sandbox_id", mcp::Type::string, mcp::Need::required, "The sandbox's ID."}},
       .idempotent = true},
      end_sandbox};
}

}  // namespace sandkeep::tools
