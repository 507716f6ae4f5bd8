#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"

namespace sandkeep::mcp {

using PromptArguments = std::map<std::string, std::string>;

/// A message that an app offers its user to send.
struct Prompt {
  std::string name;
  std::string description;
  /// All are required.
  std::vector<std::string> arguments;
  /// Throws an Error for arguments that will not do.
  std::function<std::string(const PromptArguments&)> render;
};

/// The result of `prompts/list`.
Json list_prompts(const std::vector<Prompt>& prompts);
/// The result of `prompts/get`. Throws an Error for bad `params`.
Json get_prompt(const std::vector<Prompt>& prompts, const Json& params);

}  // namespace sandkeep::mcp
