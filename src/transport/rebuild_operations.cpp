#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/tools/exporting.hpp"
#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

Task<Frame> serve_export(Request& request) {
  const std::shared_ptr<sandbox::Sandbox> sandbox = request.any_sandbox();
  sandbox->require_tool("export");
  Frame reply{{{"id", sandbox->id()}}, "The sandbox has closed, and was exported then."};
  if (sandbox->record().phase == sandbox::Phase::live) {
    reply.payload = co_await tools::export_sandbox(sandbox);
  } else if (sandbox->record().details.outputs_removed) {
    sandbox->require_live();
  } else {
    co_await sandbox->export_closed();
  }
  co_return reply;
}

Task<Frame> serve_create_for_rebuild(Request& request) {
  sandbox::Wishes wishes{.name = request["name"],
                         .environment = request["environment"],
                         .network = request["network"],
                         .hash_seed = request["hash_seed"]};
  if (wishes.environment.empty()) wishes.environment = config::default_name;
  // An export is anybody's code, and must not choose which secrets it gets.
  if (!request["chosen"]) {
    const auto config = request.registry.host().config.checked();
    const auto named = config->environments.find(wishes.environment);
    if (named == config->environments.end() || !named->second.secrets.empty()) {
      fail(ErrorCode::invalid, "the environment {} {}; name one with --environment",
           dump_json(abbreviate(wishes.environment)),
           named == config->environments.end()
               ? "is not on this server"
               : "has secrets, which a rebuild gets only if you choose so");
    }
  }
  const std::shared_ptr<sandbox::Sandbox> sandbox =
      co_await request.registry.create(request.account, wishes);
  request.action.sandbox = sandbox->id();
  co_await sandbox->wake();
  co_return Frame{sandbox->id()};
}

Task<Frame> serve_rebuild_helper(Request& request) {
  const std::shared_ptr<sandbox::Sandbox> sandbox = request.live_sandbox();
  std::vector<std::string> arguments = request["arguments"];
  arguments.insert(arguments.begin(), guest::layout::rebuild_helper);
  co_return co_await sandbox->ask("execute", {{{"arguments", arguments}, {"in_shell", true}}});
}

}  // namespace

const Operation* find_rebuild_operation(const std::string& name) {
  static const std::map<std::string, Operation> operations{
      {"export", {serve_export, "export"}},
      {"create_for_rebuild", {serve_create_for_rebuild, "new_sandbox"}},
      {"rebuild_helper", {serve_rebuild_helper, "bash"}}};
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : &found->second;
}

}  // namespace sandkeep::transport
