#include "sandkeep/base/keys.hpp"
#include "sandkeep/tools/overview.hpp"
#include "sandkeep/tools/pinned_packages.hpp"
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
  const std::shared_ptr<sandbox::Sandbox> fork = co_await call.registry.begin_fork(parent, wishes);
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
  const sandbox::Wishes wishes{.name = call.text("name"),
                               .environment = call.text("environment"),
                               .profile = call.text("profile"),
                               .network = call.text("network")};
  std::optional<PinSource> pins;
  if (const std::string from = call.text("rebuild_from"); !from.empty()) {
    if (!call.text("fork_of").empty())
      fail(ErrorCode::invalid, "give `fork_of` or `rebuild_from`, not both");
    pins = co_await find_pins(call, from);
  }
  if (!call.text("fork_of").empty()) co_return co_await fork_sandbox(call, wishes);
  call.sandbox = co_await call.registry.create(call.account, wishes);
  call.use = call.sandbox->use();
  const sandbox::Details& details = call.sandbox->record().details;
  Reply reply{.text = fmt::format("Made a sandbox in the environment {}: network {}, {}.",
                                  details.environment, egress::name_of(details.network.network),
                                  describe_resources(details.resources))};
  if (!details.secrets.empty()) {
    append_line(reply.text, "Secrets, as variables: " + join(keys_of(details.secrets), ", "));
  }
  if (pins) {
    Reply installed = co_await install_pins(call, std::move(*pins));
    installed.text.insert(0, reply.text + "\n");
    co_return installed;
  }
  if (!co_await call.await_setup()) {
    reply.status = guest::Status::running;
    reply.advice =
        "Its setup script is still running. Steps sent now wait for it; so does status with "
        "wait=45.";
  } else if (details.setup.status == guest::Status::ok) {
    append_line(reply.text, details.setup.cached ? "Setup: ok (cached)." : "Setup: ok.");
  }
  co_return reply;
}

}  // namespace

Tool new_sandbox_tool() {
  return {
      {.name = "new_sandbox",
       .title = "Make or fork a sandbox",
       .description =
           "Make a sandbox with a name, an environment, a profile or less network, or fork one to "
           "try another approach on its loaded data without loading it again. For an ordinary "
           "sandbox you do not need this: pass sandbox_id \"new\" to any tool. If this chat has a "
           "sandbox, keep using that.",
       .parameters = {{"name", mcp::Type::string, mcp::Need::optional,
                       "A label by which the user will recognise it."},
                      {"environment", mcp::Type::string, mcp::Need::optional,
                       "One of the prepared environments that `status` lists."},
                      {"profile", mcp::Type::string, mcp::Need::optional,
                       "One of the sets of limits that `status` lists."},
                      {"network",
                       mcp::Type::string,
                       mcp::Need::optional,
                       "Default: the most that the environment allows.",
                       {"none", "trusted", "full"}},
                      {"fork_of", mcp::Type::string, mcp::Need::optional,
                       "The ID of a sandbox whose files, packages, mounts and variables to copy."},
                      {"rebuild_from", mcp::Type::string, mcp::Need::optional,
                       "Packages to install and confirm: the ID of a sandbox, even an ended one; "
                       "ID:PATH of a requirements file; /runs/NAME/PATH of an export or such a "
                       "file; or lines of name==version."}},
       .effect = mcp::Effect::additive},
      new_sandbox};
}

}  // namespace sandkeep::tools
