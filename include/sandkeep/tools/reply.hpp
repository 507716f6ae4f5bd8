#pragma once

#include <string>
#include <vector>

#include "sandkeep/mcp/tool.hpp"
#include "sandkeep/sandbox/records.hpp"

namespace sandkeep::tools {

inline constexpr const char* result_key = "dev.sandkeep/result";

/// A tool's answer, before it is put into words.
struct Reply {
  std::string text;
  /// What to do next. It comes after the text and the notices.
  std::string advice;
  guest::Status status = guest::Status::ok;
  bool is_error = false;
  guest::Notices notices;
  std::vector<mcp::Image> images;
  /// For programs, besides the sandbox's ID, the status and the lost names.
  Json facts = Json::object();
};

/// A PNG or JPEG that the agent has fitted.
mcp::Image image_of(std::string_view bytes);

/// Notes and losses, a line each.
std::string describe(const guest::Notices& notices);

/// The step's output and figures, and how it ended.
Reply describe(const sandbox::StepRecord& step);

/// The text ends with a line that names the sandbox, if there is one, and any status but ok.
mcp::ToolResult to_result(Reply reply, const std::string& sandbox_id);

}  // namespace sandkeep::tools
