#include "sandkeep/tools/automations.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::tools {
namespace {

/// Wider than a parameter's name, so that a misspelled one is reported.
bool is_placeholder_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  });
}

/// Replaces each `{{name}}` in one pass, so that a value is never read as a placeholder. Braces
/// around anything but a name stay.
std::string fill_placeholders(std::string_view text,
                              const std::function<std::string(const std::string&)>& value_of) {
  std::string filled;
  for (std::size_t close = 0; (close = text.find("}}")) != std::string_view::npos;) {
    const std::size_t open = text.rfind("{{", close);
    const std::string name(
        open == std::string_view::npos ? "" : trim(text.substr(open + 2, close - open - 2)));
    filled += is_placeholder_name(name) ? std::string(text.substr(0, open)) + value_of(name)
                                        : std::string(text.substr(0, close + 2));
    text.remove_prefix(close + 2);
  }
  return filled.append(text);
}

/// The values that a caller cannot change: built-ins first, then the automation's parameters.
mcp::PromptArguments fixed_values(const config::Automation& automation) {
  const std::string now = format_timestamp(timestamp_now());
  mcp::PromptArguments values{{"now", now}, {"today", now.substr(0, now.find('T'))}};
  values.insert(automation.parameters.begin(), automation.parameters.end());
  return values;
}

std::string render_automation(const config::Automation& automation,
                              const mcp::PromptArguments& arguments) {
  mcp::PromptArguments values = fixed_values(automation);
  values.insert(arguments.begin(), arguments.end());
  const std::string task = fill_placeholders(automation.prompt, [&](const std::string& name) {
    if (const auto found = values.find(name); found != values.end()) return found->second;
    fail(ErrorCode::invalid,
         "Unknown placeholder {{{{{0}}}}}: pass the argument `{0}`, or add it to the automation's "
         "parameters",
         name);
  });
  return fmt::format(
      "{}\n\nFirst call sandkeep's new_sandbox with environment={}, and do this work in that "
      "sandbox.",
      trim(task), dump_json(automation.environment));
}

}  // namespace

std::vector<mcp::Prompt> automation_prompts(const config::Config& config) {
  std::vector<mcp::Prompt> prompts;
  for (const auto& [name, automation] : config.automations) {
    mcp::Prompt prompt{.name = name,
                       .description = automation.description.empty()
                                          ? abbreviate(automation.prompt, 200)
                                          : automation.description,
                       .render = std::bind_front(render_automation, automation)};
    const mcp::PromptArguments fixed = fixed_values(automation);
    fill_placeholders(automation.prompt, [&](const std::string& placeholder) {
      if (!fixed.contains(placeholder) && std::ranges::count(prompt.arguments, placeholder) == 0) {
        prompt.arguments.push_back(placeholder);
      }
      return std::string();
    });
    prompts.push_back(std::move(prompt));
  }
  return prompts;
}

}  // namespace sandkeep::tools
