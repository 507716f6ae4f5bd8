#include "sandkeep/tools/exporting.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

Task<Reply> export_analysis(Call& call) {
  const std::string id = call.find_sandbox().id();
  call.use = call.sandbox->use();
  co_return Reply{
      .text = co_await export_sandbox(call.sandbox),
      .advice = fmt::format("The user fetches it all with `sandkeep export {} --to DIR`, and "
                            "`sandkeep rebuild DIR` checks that it reproduces.",
                            id)};
}

}  // namespace

Tool export_tool() {
  return {
      {.name = "export",
       .title = "Export the analysis",
       .description =
           "Write the analysis so far to /outputs: analysis.ipynb, a Jupyter notebook of every "
           "step with its outputs and figures; the package manifests; and HANDOFF.md, from which a "
           "new chat or a colleague can go on. Call it when the user wants to keep, share or rerun "
           "the work, and never write those files yourself. It answers even while a step runs.",
       .parameters = {{"sandbox_id", mcp::Type::string, mcp::Need::required, "The sandbox's ID."}},
       .effect = mcp::Effect::additive,
       .idempotent = true},
      export_analysis};
}

}  // namespace sandkeep::tools
