#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/secrets.hpp"
#include "sandkeep/sandbox/secret_values.hpp"
#include "sandkeep/tools/memories.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

using memory::Kind;
using memory::Scope;

/// The source may have ended. None is ever guessed, since one connection serves many chats.
std::string note_source(Call& call) {
  const std::string id = call.text("sandbox_id");
  if (id.empty() || id == "new") return {};
  std::shared_ptr<sandbox::Sandbox> source = call.registry.find(call.account, id);
  source->require_tool(call.tool);
  return (call.sandbox = std::move(source))->id();
}

Kind note_kind(const Call& call, Scope scope) {
  if (scope == Scope::personal) {
    return call.arguments.value("kind", memory::kind_by_wording(call.text("text")));
  }
  if (call.text("kind") != "preference") return Kind::finding;
  fail(ErrorCode::invalid, "A preference is personal. The organization keeps findings only.");
}

/// The source need not be named, so the secrets of every environment of the account's are masked.
std::string without_secrets(std::string text, const Call& call, const config::Config& config) {
  const auto mask = [&](const sandbox::Details& details) {
    text = guest::Secrets(sandbox::read_secrets(details).found).mask().replace(std::move(text));
  };
  if (call.sandbox) mask(call.sandbox->record().details);
  for (const auto& [name, environment] : config.environments) {
    if (config.accounts.may_use_environment(call.account, name)) {
      mask({.secrets = environment.secrets});
    }
  }
  return text;
}

std::string describe_stored(const memory::Note& note) {
  const char* reach = "`recall` finds it, for this account only";
  if (note.kind == Kind::preference) reach = "This account's new sandboxes will show it";
  if (note.scope == Scope::organization) reach = "Every account can recall it";
  return fmt::format("Stored as the {} {} {}. {}, until {}.", Json(note.scope).get<std::string>(),
                     Json(note.kind).get<std::string>(), note.id, reach,
                     format_timestamp(note.expires_at));
}

Task<Reply> remember(Call& call) {
  const std::shared_ptr<const config::Config> config = call.directory.config();
  const Scope scope = call.arguments.value("scope", Scope::personal);
  const config::MemoryScope& settings =
      scope == Scope::personal ? config->memory.personal : config->memory.organization;
  if (!settings.enabled) {
    fail(ErrorCode::denied, "Nothing was stored: the operator has turned {} memory off.",
         Json(scope).get<std::string>());
  }
  const std::string text(trim(call.text("text")));
  if (text.empty() || text.size() > memory::max_note_bytes) {
    fail(ErrorCode::invalid, "`text` must have from 1 to {} bytes; put data in a file in /outputs",
         memory::max_note_bytes);
  }
  memory::Note note{.scope = scope,
                    .kind = note_kind(call, scope),
                    .author = call.account,
                    .sandbox_id = note_source(call)};
  note.text = without_secrets(text, call, *config);
  note = co_await call.directory.memories().add(std::move(note), settings);
  co_return Reply{.text = describe_stored(note),
                  .advice = note.text == text ? "" : "A secret in it was masked.",
                  .facts = {{"memory_id", note.id}}};
}

}  // namespace

Tool remember_tool() {
  return {
      {.name = "remember",
       .title = "Store a note",
       .description =
           "Store a short note for later chats: a confirmed finding, or a lasting preference "
           "that the user stated. Make it stand alone, with the names that one would search for.",
       .parameters = {{"text", mcp::Type::string, mcp::Need::required,
                       "A few sentences, up to 4,000 bytes. No secrets."},
                      {"scope",
                       mcp::Type::string,
                       mcp::Need::optional,
                       "Default: personal. Every account can read the organization's notes.",
                       {"personal", "organization"}},
                      {"kind",
                       mcp::Type::string,
                       mcp::Need::optional,
                       "A preference is personal, and each new sandbox shows it.",
                       {"finding", "preference"}},
                      {"sandbox_id", mcp::Type::string, mcp::Need::optional,
                       "This chat's sandbox, if it has one, as the note's source."}},
       .effect = mcp::Effect::additive,
       .idempotent = true},
      remember};
}

}  // namespace sandkeep::tools
