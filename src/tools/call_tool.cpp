#include "sandkeep/base/text.hpp"
#include "sandkeep/config/depth.hpp"
#include "sandkeep/connectors/digest.hpp"
#include "sandkeep/connectors/hub.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/mcp/messages.hpp"
#include "sandkeep/tools/connector_calls.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

constexpr const char* no_second_call =
    "Within 5 minutes, call_tool with the same tool and arguments gets this call's result, and "
    "does not call the connector again.";

/// Refuses, before the connector is called, a sandbox that could not take the result.
Task<> check_destination(Call& call) {
  if (call.text("sandbox_id") != "new") {
    co_await call.open_sandbox();
    co_return;
  }
  const std::shared_ptr<const config::Config> config = call.directory.config();
  config->accounts.require_environment(call.account, config::default_name);
  sandbox::require_allowed_in_new(*config, call.tool);
}

std::string path_for_result(std::string tool, const std::string& extension) {
  const auto is_odd = [](unsigned char letter) { return !std::isalnum(letter) && letter != '_'; };
  std::ranges::replace_if(tool, is_odd, '-');
  return fmt::format("{}/results/{}-{}{}", guest::layout::workspace, tool.substr(0, 100),
                     random_token(6), extension);
}

Task<> store_result(Call& call, const connectors::Spool* data, std::string path) {
  (co_await call.open_sandbox())->disk().reserve(data->size());
  guest::FilePiece piece{.path = std::move(path), .upload = random_token(12), .last = false};
  for (; !piece.last; piece.offset += guest::transfer_chunk) {
    piece.last = piece.offset + guest::transfer_chunk >= data->size();
    Frame frame{piece};
    frame.payload =
        co_await off_loop([&] { return data->read(piece.offset, guest::transfer_chunk); });
    co_await call.ask("write", std::move(frame));
  }
}

const config::Depth& depth_of_destination(const Call& call) {
  return config::depth_named(
      call.sandbox ? call.sandbox->record().details.depth
                   : call.directory.config()->environments.at(config::default_name).depth);
}

Task<Reply> hand_over(Call& call, std::shared_ptr<const connectors::Answer> answer) {
  const connectors::Allowance allowance{guest::max_inline_characters, guest::max_inline_lines,
                                        depth_of_destination(call).connector_preview_bytes};
  connectors::Digest digest = co_await off_loop([&] { return digest_of(*answer, allowance); });
  Reply reply{.text = std::move(digest.text),
              .status = answer->is_error ? guest::Status::error : guest::Status::ok,
              .is_error = answer->is_error,
              .images = std::move(digest.images)};
  for (const auto& [data, preview] : digest.parcels) {
    const std::string path = path_for_result(call.text("tool"), preview.extension);
    co_await store_result(call, data, path);
    append_line(reply.text, fmt::format("Stored whole in {}\n{}", path, preview.description));
    if (reply.facts.contains("output_path")) continue;
    reply.facts["output_path"] = path;
    reply.advice = preview.description.starts_with("image/")
                       ? "`read_file` shows an image."
                       : fmt::format("Read it in a script, with {}, and print only what you find.",
                                     preview.loader);
  }
  if (call.sandbox) call.sandbox->count({.bytes_produced = digest.bytes});
  if (answer->retry_after) {
    append_line(reply.advice, fmt::format("Try again in {} s.", *answer->retry_after));
  }
  if (reply.text.empty() && reply.images.empty()) reply.text = "The tool returned nothing.";
  co_return reply;
}

Task<Json> end_of_call(connectors::PendingAnswer answer) {
  co_await answer.wait();
  co_return Json();
}

Task<Reply> call_connector(Call& call) {
  const connectors::ToolCall wanted{call.account, call.text("tool"),
                                    parse_tool_arguments(call.text("arguments"))};
  co_await check_destination(call);
  connectors::Hub& hub = *call.registry.host().connectors;
  std::optional<connectors::PendingAnswer> answer = hub.find_parked(wanted);
  const bool resumed = answer.has_value();
  // Whether the tool is read-only is known only with its answer.
  if (resumed) hub.require_offered(wanted, true);
  if (!resumed) answer.emplace(hub.call(wanted, call.exchange));

  if (!co_await call.await(Pending<Json>(end_of_call(*answer)),
                           "Calling " + abbreviate(wanted.tool))) {
    if (!resumed && !call.exchange->cancelled) hub.park(wanted, *answer);
    co_return Reply{.text = "The connector is still at work.",
                    .advice = no_second_call,
                    .status = guest::Status::running};
  }
  // Only now, so that a wait that is given up does not let the next one repeat the call.
  if (resumed && call.exchange->attended()) hub.unpark(wanted);
  const std::shared_ptr<const connectors::Answer> finished = answer->value();
  if (resumed) hub.require_offered(wanted, finished->read_only);
  try {
    co_return co_await hand_over(call, finished);
  } catch (const Error& error) {
    hub.park(wanted, *answer);
    fail(error.code(), "The connector answered, but its result could not be stored. {}\n{}",
         error.what(), no_second_call);
  }
}

}  // namespace

Json parse_tool_arguments(std::string_view text) {
  Json arguments;
  try {
    arguments = trim(text).empty() ? Json::object() : mcp::parse_message(text);
  } catch (const Error& error) {
    fail(ErrorCode::invalid, "`arguments`: {}", error.what());
  }
  if (arguments.is_object()) return arguments;
  fail(ErrorCode::invalid, R"(`arguments` must be a JSON object, such as {{"path": "app.log"}})");
}

Tool call_tool_tool() {
  return {{.name = "call_tool",
           .title = "Call a connector's tool",
           .description =
               "Call a tool that `find_tools` found. A small result comes back as it is and starts "
               "no sandbox. A large one is stored whole in the sandbox, and you get its path and "
               "shape: read it with a script. To page, retry or join, call from a script instead. "
               "Python: `import sandkeep; sandkeep.call_tool(TOOL, {...})` returns the text, with "
               "`.json()`, and raises `sandkeep.UnavailableError` (also for rate limits) when a "
               "retry is safe. Bash: `sandkeep call-tool TOOL JSON`.",
           .parameters = {sandbox_parameter(),
                          {"tool", mcp::Type::string, mcp::Need::required, "CONNECTOR.TOOL"},
                          {"arguments", mcp::Type::json, mcp::Need::optional,
                           "The tool's arguments: a JSON object, as a string. Default: {}."}},
           .open_world = true},
          call_connector};
}

}  // namespace sandkeep::tools
