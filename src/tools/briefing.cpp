#include "sandkeep/base/text.hpp"
#include "sandkeep/config/depth.hpp"
#include "sandkeep/tools/memories.hpp"

namespace sandkeep::tools {
namespace {

// Each list must fit in a notice.
constexpr std::int64_t briefed_preferences = 6;
constexpr std::int64_t briefed_findings = 3;
constexpr std::size_t briefed_note_bytes = 300;

/// Names no sandbox, since the model is about to learn the ID of its own.
std::string brief_list(std::string_view heading, const memory::Notes& notes, std::size_t most) {
  if (notes.empty()) return {};
  std::string text = fmt::format("{} ({}):", heading, notes_caveat);
  for (const memory::Note& note : std::span(notes).first(std::min(notes.size(), most))) {
    text += fmt::format("\n- {}, {}: {}", day_of(note), abbreviate(note.author, 40),
                        memory::quotation(note.text, briefed_note_bytes));
  }
  if (notes.size() > most) text += "\nThere are more; `recall` searches them.";
  return text;
}

Task<> brief_from_memory(Call& call) {
  memory::SharedStore& memories = call.directory.memories();
  memory::View view = memory::view_for_model(call.account, call.directory.config()->memory);
  const memory::Notes preferences = co_await memories.preferences(view, briefed_preferences + 1);
  call.sandbox->leave_note(brief_list("The user's preferences", preferences, briefed_preferences));

  const std::string name = call.sandbox->record().details.name;
  if (name.empty()) co_return;
  view.findings_only = true;
  const memory::Notes findings = co_await memories.search(view, name, briefed_findings + 1);
  call.sandbox->leave_note(
      brief_list("Findings that match this sandbox's name", findings, briefed_findings));
}

}  // namespace

Task<> brief_new_sandbox(Call& call) {
  const sandbox::Details& details = call.sandbox->record().details;
  call.sandbox->leave_note(std::string(config::depth_named(details.depth).guidance));
  if (!call.directory.memories().in_use() || !details.tools.allows("recall") ||
      !call.directory.config()->accounts.may_use_tool(call.account, "recall")) {
    co_return;
  }
  if (const auto failure = co_await failure_of(brief_from_memory(call))) {
    call.sandbox->leave_note("Stored notes could not be read: " + *failure);
  }
}

}  // namespace sandkeep::tools
