#include "sandkeep/tools/reference.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::tools {

std::string tool_schemas(const mcp::Catalog& catalog) {
  Json tools = Json::array();
  for (const mcp::ToolSpec& tool : catalog.tools) {
    tools.push_back(mcp::list_entry(tool, mcp::stateless_revision));
  }
  return dump_json({{"tools", tools}}, 2) + "\n";
}

std::string tool_reference(const mcp::Catalog& catalog) {
  std::string page =
      "# Tools\n\n<!-- Made by `sandkeep reference`. Edit src/tools instead. -->\n\n"
      "These are the words that the model gets. [Results](results.md) describes the answers.\n\n"
      "## Server instructions\n\n" +
      catalog.instructions + "\n";
  for (const mcp::ToolSpec& tool : catalog.tools) {
    page += fmt::format("\n## `{}`\n\n{}\n\n| Argument | Type | Meaning |\n|---|---|---|\n",
                        tool.name, tool.description);
    for (const mcp::Parameter& parameter : tool.parameters) {
      page += fmt::format("| `{}`{} | {} | {} |\n", parameter.name,
                          parameter.need == mcp::Need::required ? " (required)" : "",
                          parameter.choices.empty() ? std::string(mcp::schema_type(parameter.type))
                                                    : join(parameter.choices, " or "),
                          parameter.description);
    }
  }
  return page;
}

}  // namespace sandkeep::tools
