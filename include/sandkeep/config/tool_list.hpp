#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandkeep/base/json.hpp"

namespace sandkeep::config {

class TableReader;

/// The tools that may be used.
struct ToolList {
  std::vector<std::string> names{"*"};

  [[nodiscard]] bool allows(std::string_view tool) const;
};
SANDKEEP_JSON(ToolList, names)

/// Reads the key `tools`, if it is there, and refuses a name that is no tool's.
void read_tool_list(TableReader& table, ToolList& list);

}  // namespace sandkeep::config
