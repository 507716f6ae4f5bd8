#include "sandkeep/config/tool_list.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {

bool ToolList::allows(std::string_view tool) const {
  return is_listed(names, tool);
}

void read_tool_list(TableReader& table, ToolList& list) {
  // The tools are declared in a higher layer. A test holds this list to theirs.
  static const std::vector<std::string> known{
      "run_script", "bash",   "read_file",   "write_file",  "clone_repo", "mount_run",
      "interrupt",  "status", "new_sandbox", "end_sandbox", "share_file", "export",
      "remember",   "recall", "find_tools",  "call_tool"};
  table.read("tools", list.names);
  for (const std::string& name : list.names) {
    if (name == "*" || std::ranges::count(known, name) > 0) continue;
    table.refuse("tools", fmt::format("there is no tool `{}`; the tools are {}", abbreviate(name),
                                      join(known, ", ")));
  }
}

}  // namespace sandkeep::config
