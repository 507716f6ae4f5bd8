// `sandkeep.call_tool` and `sandkeep.find_tools`, as scripts in a sandbox call them.

#include "sandkeep/base/rate_limit.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/search.hpp"
#include "sandkeep/mcp/messages.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/tools/connector_calls.hpp"
#include "sandkeep/tools/script_line.hpp"

namespace sandkeep::tools {
namespace {

using connectors::text_at;

struct ScriptCall {
  accounts::Directory& directory;
  std::shared_ptr<sandbox::Sandbox> sandbox;
  std::shared_ptr<ScriptLine> line;
  accounts::Identity caller{sandbox->record().account, "script"};
  accounts::Deed deed{.sandbox = sandbox->id()};
  /// Its parts follow the reply's first line.
  std::shared_ptr<const connectors::Answer> answer;

  [[nodiscard]] connectors::Hub& hub() const { return *sandbox->host().connectors; }
};

/// The script's library has an exception for each.
const char* kind_of_failure(ErrorCode code) {
  switch (code) {
    case ErrorCode::unavailable:
      return "unavailable";
    case ErrorCode::disconnected:
      return "no_answer";
    case ErrorCode::denied:
      return "denied";
    default:
      return "failed";
  }
}

Task<Json> find_for_script(ScriptCall* call, std::string query) {
  const std::vector<connectors::Offer> offers =
      co_await call->hub().offers(call->caller.account, never);
  Json reply = {{"tools", Json::array()}, {"failures", Json::array()}};
  for (const connectors::RemoteTool& tool : connectors::search_tools(offers, query)) {
    reply["tools"].push_back({{"name", tool.name},
                              {"description", tool.description},
                              {"input_schema", tool.input_schema},
                              {"read_only", tool.read_only}});
  }
  for (const connectors::Offer& offer : offers) {
    if (!offer.failure.empty()) reply["failures"].push_back(offer.failure);
  }
  co_return reply;
}

Task<Json> call_for_script(ScriptCall* call, Json request) {
  connectors::ToolCall wanted{call->caller.account, text_at(request, "tool"),
                              parse_tool_arguments(text_at(request, "arguments"))};
  call->answer = co_await call->hub().call(std::move(wanted), call->line->watch_caller());
  const connectors::Answer& answer = *call->answer;
  // Servers send their structured content as text too.
  call->sandbox->count({.bytes_produced = std::max(answer.text.size(), answer.structured.size())});
  Json reply = {{"text", answer.text.size()},
                {"text_blocks", answer.text_blocks},
                {"structured", answer.structured.size()},
                {"files", Json::array()}};
  for (const auto& [media_type, bytes] : answer.attachments) {
    call->sandbox->count({.bytes_produced = bytes.size()});
    reply["files"].push_back({{"media_type", media_type}, {"size", bytes.size()}});
  }
  if (answer.is_error) {
    call->deed.outcome = "error";
    reply["error"] = answer.rate_limited ? "rate_limit" : "tool";
  }
  if (answer.retry_after) reply["retry_after"] = *answer.retry_after;
  co_return reply;
}

Task<Json> perform_for_script(ScriptCall* call) {
  Json request = mcp::parse_message(co_await call->line->read_request());
  const std::string action = text_at(request, "action");
  if (action != "call_tool" && action != "find_tools") {
    fail(ErrorCode::invalid, "A script can only call_tool and find_tools.");
  }
  call->deed.action = action;
  call->deed.subject = abbreviate(text_at(request, "tool"), 200);
  call->directory.require(call->caller, action);
  call->sandbox->require_tool(action);
  const sandbox::Sandbox::Use in_use = call->sandbox->use();
  if (action == "find_tools") co_return co_await find_for_script(call, text_at(request, "query"));
  co_return co_await call_for_script(call, std::move(request));
}

Task<> send_part(ScriptLine* line, const connectors::Spool* part) {
  for (std::uint64_t offset = 0; offset < part->size(); offset += mib) {
    const auto read = [&] { return part->read(offset, mib); };
    std::string bytes;
    if (part->on_disk()) {
      bytes = co_await off_loop(read);
    } else {
      bytes = read();
    }
    co_await line->write(std::move(bytes));
  }
}

Task<> answer_script(ScriptCall call) {
  Json reply;
  try {
    reply = co_await perform_for_script(&call);
  } catch (const Error& error) {
    call.deed.outcome = accounts::outcome_of(error);
    reply = {{"error", kind_of_failure(error.code())}, {"message", error.what()}};
  }
  if (!call.deed.action.empty()) call.directory.audit(call.caller, call.deed);
  co_await call.line->write(dump_json(reply) + '\n');
  if (!call.answer) co_return;
  co_await send_part(call.line.get(), &call.answer->text);
  co_await send_part(call.line.get(), &call.answer->structured);
  for (const auto& file : call.answer->attachments)
    co_await send_part(call.line.get(), &file.bytes);
}

/// Calls past the rate wait rather than fail: a loop of refusals would cost the daemon as much.
Task<> pace_scripts_of(std::string account) {
  constexpr double calls_per_second = 200;
  static RateLimit rates;
  for (;;) {
    const Duration wait = rates.wait_for(account, calls_per_second, Deadline::clock::now());
    if (wait == Duration::zero()) break;
    co_await sleep_for(wait);
  }
  rates.charge(account, 1, Deadline::clock::now());
}

/// The account is looked up now, since a sandbox may change hands while it runs.
Task<> attend_script(accounts::Directory* directory, std::string sandbox_id, Fd connection) {
  std::shared_ptr<sandbox::Sandbox> sandbox = directory->registry().loaded(sandbox_id);
  if (!sandbox || sandbox->record().phase != sandbox::Phase::live) co_return;
  co_await pace_scripts_of(sandbox->record().account);
  const auto line = std::make_shared<ScriptLine>(std::move(connection));
  co_await failure_of(answer_script({*directory, std::move(sandbox), line}));
  line->close();
}

}  // namespace

void install_connectors(accounts::Directory& directory) {
  sandbox::Host& host = directory.registry().host();
  host.connectors = std::make_shared<connectors::Hub>(host.config, sandbox::log_warning);
  host.attend_script = std::bind_front(attend_script, &directory);
}

}  // namespace sandkeep::tools
