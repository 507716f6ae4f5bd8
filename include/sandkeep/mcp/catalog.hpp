#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandkeep/mcp/prompt.hpp"
#include "sandkeep/mcp/tool.hpp"

namespace sandkeep::mcp {

inline constexpr const char* tasks_extension = "io.modelcontextprotocol/tasks";

/// What a server says of itself. Its tools do not change once they have been listed.
struct Catalog {
  std::string name;
  std::string version;
  std::string instructions;
  std::vector<ToolSpec> tools;
  /// Those that the client is not offered. A call still reaches the driver, which can say why.
  std::set<std::string> unlisted;
  /// Asked at each request, since they follow the configuration.
  std::function<std::vector<Prompt>()> prompts = [] { return std::vector<Prompt>(); };
  /// What `tool_listing` has made.
  mutable std::map<Revision, std::string> listings;

  /// The result of `initialize`, or in the stateless revision of `server/discover`.
  [[nodiscard]] Json greeting(Revision revision) const;
  /// The result of `tools/list`, as `finish` gives it.
  [[nodiscard]] const std::string& tool_listing(Revision revision) const;
  /// A result as text, with the fields that its revision wants for `method`.
  [[nodiscard]] std::string finish(Json result, std::string_view method, Revision revision) const;
};

}  // namespace sandkeep::mcp
