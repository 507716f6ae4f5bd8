// The commands that list and delete what `remember` stored.

#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/commands.hpp"
#include "sandkeep/memory/note.hpp"

namespace sandkeep::cli {
namespace {

std::string describe_memory(const Json& note) {
  const auto field = [&](const char* key) { return note.at(key).get<std::string>(); };
  return fmt::format("{}  {} {} by {}, {}{}\n  {}", field("id"), field("scope"), field("kind"),
                     field("author"), field("created_at"),
                     note.at("sandbox_id").is_null() ? "" : ", from " + field("sandbox_id"),
                     memory::quotation(field("text")));
}

int memory_ls_command(Context& context) {
  const double limit = context.has("--limit") ? context.number("--limit") : 100;
  const Json listing = context
                           .ask("memory ls", {{"scope", context.text("--scope")},
                                              {"query", join(context.list("WORDS"), " ")},
                                              {"limit", static_cast<std::int64_t>(limit)}})
                           .body;
  const Json& notes = listing.at("memories");
  std::string text = notes.empty() ? "No memories." : "";
  for (const Json& note : notes) append_line(text, describe_memory(note));
  context.print(notes, text);
  if (listing.at("more")) fmt::print(stderr, "There are more: add words to search, or --limit.\n");
  return 0;
}

int memory_rm_command(Context& context) {
  for (const std::string& id : context.list("MEMORY")) {
    context.ask("memory rm", {{"subject", id}});
    fmt::print("Deleted {}.\n", id);
  }
  return 0;
}

}  // namespace

Subcommands memory_commands() {
  return {{"memory", "List and delete stored notes"},
          {"memory ls",
           "List your notes and the organization's, newest first",
           {{.name = "WORDS", .help = "Search for these, as `recall` does", .takes = Takes::list},
            {.name = "--scope", .help = "Only this scope", .choices = {"personal", "organization"}},
            {.name = "--limit",
             .help = "At most this many (default 100)",
             .takes = Takes::number,
             .placeholder = "N"},
            json_flag()},
           memory_ls_command},
          {"memory rm",
           "Delete notes",
           {{.name = "MEMORY", .help = "Their IDs", .takes = Takes::list, .required = true}},
           memory_rm_command}};
}

}  // namespace sandkeep::cli
