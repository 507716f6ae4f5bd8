#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Json> fill_fork(std::shared_ptr<sandbox::Sandbox> fork,
                     std::shared_ptr<sandbox::Sandbox> parent) {
  co_await fork->copy_from(std::move(parent));
  co_return Json();
}

Task<Reply> fork_sandbox(Call& call, sandbox::Wishes wishes) {
  const std::shared_ptr<sandbox::Sandbox> parent =
      call.registry.find(call.account, call.text("fork_of"));
  parent->require_live();
  const std::shared_ptr<sandbox::Sandbox> fork = call.registry.begin_fork(*parent, wishes);
  const Pending<Json> copying(fill_fork(fork, parent));
  const bool done = co_await call.await(copying, "Copying " + parent->id());
  if (done) copying.value();
  call.sandbox = fork;
  call.use = fork->use();
  if (!done) {
    co_return Reply{.text = fmt::format("Still copying {}. `status` says busy until that is done.",
                                        parent->id()),
                    .status = guest::Status::running};
  }
  co_return Reply{.text =
                      fmt::format("Forked {}: its files, packages, mounts and variables are here "
                                  "too, and from now on the two are independent.",
                                  parent->id())};
}

Task<Reply> new_sandbox(Call& call) {
  const sandbox::Wishes wishes{.name = call.text("name"), .profile = call.text("profile")};
  if (!call.text("fork_of").empty()) co_return co_await fork_sandbox(call, wishes);
  call.sandbox = co_await call.registry.create(call.account, wishes);
  co_return Reply{.text =
                      fmt::format("Made an empty sandbox: {}.",
                                  describe_resources(call.sandbox->record().details.resources))};
}

}  // namespace

Tool new_sandbox_tool() {
  return {
      {.name = "new_sandbox",
       .title = "Make or fork a sandbox",
       .description =
           "Make a sandbox with a name or a profile, or fork one to try another approach on its "
           "loaded data without loading it again. For an ordinary sandbox you do not need this: "
           "pass sandbox_id \"new\" to any tool. If this chat has a sandbox, keep using that.",
       .parameters = {{"name", mcp::Type::string, mcp::Need::optional,
                       "A label by which the user will recognise it."},
                      {"profile", mcp::Type::string, mcp::Need::optional,
                       "One of the sets of limits that `status` lists."},
                      {"fork_of", mcp::Type::string, mcp::Need::optional,
                       "The ID of a sandbox whose files, packages, mounts and variables to copy."}},
       .effect = mcp::Effect::additive},
      new_sandbox};
}

}  // namespace sandkeep::tools
