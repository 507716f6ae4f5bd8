#include "sandkeep/mcp/prompt.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::mcp {

Json list_prompts(const std::vector<Prompt>& prompts) {
  Json entries = Json::array();
  for (const Prompt& prompt : prompts) {
    Json arguments = Json::array();
    for (const std::string& name : prompt.arguments) {
      arguments.push_back({{"name", name}, {"required", true}});
    }
    entries.push_back(
        {{"name", prompt.name}, {"description", prompt.description}, {"arguments", arguments}});
  }
  return {{"prompts", entries}};
}

Json get_prompt(const std::vector<Prompt>& prompts, const Json& params) {
  const Json name = params.value("name", Json());
  const auto prompt =
      std::ranges::find_if(prompts, [&](const Prompt& each) { return name == each.name; });
  if (prompt == prompts.end()) {
    fail(ErrorCode::not_found, "Unknown prompt: {}", abbreviate(dump_json(name)));
  }
  const Json given = params.value("arguments", Json());
  if (!given.is_null() && !given.is_object()) {
    fail(ErrorCode::invalid, "arguments must be an object");
  }
  PromptArguments arguments;
  for (const auto& [key, value] : given.items()) {
    if (!value.is_string()) fail(ErrorCode::invalid, "`{}` must be a string", abbreviate(key));
    arguments[key] = value;
  }
  const Json content = {{"type", "text"}, {"text", prompt->render(arguments)}};
  return {{"description", prompt->description},
          {"messages", Json::array({{{"role", "user"}, {"content", content}}})}};
}

}  // namespace sandkeep::mcp
