#include "sandkeep/mcp/session.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::mcp {
namespace {

constexpr std::size_t max_open_calls = 256;

Json capabilities() {
  return {{"tools", Json::object()}, {"prompts", Json::object()}};
}

Json cacheable(Json result) {
  constexpr int five_minutes = 300'000;
  result["ttlMs"] = five_minutes;
  result["cacheScope"] = "private";
  return result;
}

}  // namespace

void Session::receive(const Line& line) {
  if (line.oversized) {
    refuse_unread(line,
                  {Fault::invalid_request, fmt::format("the message is larger than the limit of {}",
                                                       format_size(max_message_bytes))});
    return;
  }
  if (trim(line.text).empty()) return;
  Json message;
  try {
    message = parse_json(line.text);
  } catch (const Error& error) {
    refuse_unread(line, {Fault::unparsable, error.what()});
    return;
  }
  if (message.is_array()) {
    receive_batch(std::move(message));
  } else {
    receive_message(std::move(message), nullptr);
  }
}

/// Answers under the request's id if at all possible, or its client would wait in vain.
void Session::refuse_unread(const Line& line, const Refusal& refusal) {
  JsonOutline outline;
  outline.feed(line.text);
  const Json envelope = Json::parse(outline.outermost(), nullptr, false);
  driver_.send(error_message(envelope.contains("id") ? envelope["id"] : Json(), refusal));
}

void Session::receive_batch(Json messages) {
  if (negotiated_ != with_batches || messages.empty() || messages.size() > max_open_calls) {
    driver_.send(error_message(
        {}, {Fault::invalid_request, fmt::format("a batch needs revision {} and 1 to {} messages",
                                                 with_batches, max_open_calls)}));
    return;
  }
  // The batch counts as a request of its own, so that it cannot go out half read.
  const Request whole{.batch = std::make_shared<Batch>(Json::array(), 1)};
  for (Json& message : messages) receive_message(std::move(message), whole.batch);
  settle(whole, nullptr);
}

void Session::receive_message(Json message, const std::shared_ptr<Batch>& batch) {
  if (!message.is_object()) message = Json::object();
  const bool is_reply = message.contains("result") || message.contains("error");
  if (is_reply && !message.contains("method")) return;
  const bool well_formed = message["jsonrpc"] == "2.0" && message["method"].is_string();
  Json params = message["params"].is_null() ? Json::object() : std::move(message["params"]);
  if (well_formed && !message.contains("id")) {
    if (message["method"] == "notifications/cancelled") cancel(params);
    return;
  }

  Request request{.id = message["id"], .revision = negotiated_, .batch = batch};
  if (batch) ++batch->awaited;
  std::optional<Refusal> refusal;
  if (!well_formed || !is_identifier(request.id)) {
    refusal = {Fault::invalid_request,
               R"(a request needs "jsonrpc":"2.0", a method, and a string or integer id)"};
  } else if (!params.is_object()) {
    refusal = {Fault::invalid_params, "params must be an object"};
  } else {
    refusal = dispatch(request, message["method"], std::move(params));
  }
  if (refusal) settle(request, error_message(request.id, *refusal));
}

std::optional<Refusal> Session::dispatch(Request& request, const std::string& method, Json params) {
  const Json meta = params["_meta"];
  const bool stateless = is_stateless(meta) || method == "server/discover";
  if (stateless) {
    if (std::optional<Refusal> refusal = check_stateless(meta)) return refusal;
    request.revision = stateless_revision;
  }
  if (meta.contains("progressToken")) request.progress_token = meta["progressToken"];

  if (method == "tools/call") return call_tool(request, std::move(params));
  if (method == "tools/list" || method == "prompts/list") {
    if (!params["cursor"].is_null()) return Refusal{Fault::invalid_params, "unknown cursor"};
    Json list =
        method == "tools/list" ? list_tools(request.revision) : list_prompts(catalog_.prompts());
    succeed(request, stateless ? cacheable(std::move(list)) : std::move(list));
  } else if (method == "prompts/get") {
    try {
      succeed(request, get_prompt(catalog_.prompts(), params));
    } catch (const Error& error) {
      return Refusal{Fault::invalid_params, error.what()};
    }
  } else if (method == "server/discover") {
    succeed(request, cacheable({{"supportedVersions", Json::array({stateless_revision})},
                                {"capabilities", capabilities()},
                                {"instructions", catalog_.instructions}}));
  } else if (method == "initialize" && !stateless) {
    const Json& version = params["protocolVersion"];
    if (!version.is_string()) return Refusal{Fault::invalid_params, "protocolVersion is missing"};
    succeed(request, initialize(version));
  } else if (method == "ping" && !stateless) {
    succeed(request, Json::object());
  } else {
    return Refusal{Fault::unknown_method, "Method not found: " + abbreviate(method)};
  }
  return std::nullopt;
}

Json Session::initialize(const std::string& requested) {
  const auto* const known = std::ranges::find(handshake_revisions, requested);
  negotiated_ = known != handshake_revisions.end() ? *known : handshake_revisions.back();
  return {{"protocolVersion", negotiated_},
          {"capabilities", capabilities()},
          {"serverInfo", server_info()},
          {"instructions", catalog_.instructions}};
}

Json Session::list_tools(Revision revision) const {
  Json result = {{"tools", Json::array()}};
  for (const ToolSpec& tool : catalog_.tools) result["tools"].push_back(list_entry(tool, revision));
  return result;
}

std::optional<Refusal> Session::call_tool(const Request& request, Json params) {
  const Json& name = params["name"];
  const auto tool =
      std::ranges::find_if(catalog_.tools, [&](const ToolSpec& spec) { return name == spec.name; });
  if (tool == catalog_.tools.end()) {
    return Refusal{Fault::invalid_params, "Unknown tool: " + abbreviate(dump_json(name))};
  }
  Json arguments = params["arguments"].is_null() ? Json::object() : std::move(params["arguments"]);
  if (!arguments.is_object()) return Refusal{Fault::invalid_params, "arguments must be an object"};

  if (calls_.size() >= max_open_calls) {
    succeed(request,
            call_result({.text = fmt::format("Busy: {} calls are open. Try again when some have "
                                             "finished.",
                                             max_open_calls),
                         .is_error = true}));
  } else {
    calls_[++last_ticket_] = request;
    driver_.start_call(last_ticket_, tool->name, std::move(arguments));
  }
  return std::nullopt;
}

void Session::cancel(const Json& params) {
  if (!params.contains("requestId")) return;
  const auto call = std::ranges::find_if(
      calls_, [&](const auto& entry) { return entry.second.id == params["requestId"]; });
  if (call == calls_.end()) return;
  const auto cancelled = calls_.extract(call);
  settle(cancelled.mapped(), nullptr);
  driver_.cancel_call(cancelled.key());
}

void Session::report_progress(Ticket ticket, const std::string& message) {
  const auto call = calls_.find(ticket);
  if (call == calls_.end() || !is_identifier(call->second.progress_token)) return;
  Request& request = call->second;
  Json params = {{"progressToken", request.progress_token}, {"progress", ++request.progress}};
  if (request.revision >= with_progress_messages) params["message"] = message;
  driver_.send({{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
}

void Session::complete(Ticket ticket, ToolResult result) {
  if (const auto call = calls_.extract(ticket))
    succeed(call.mapped(), call_result(std::move(result)));
}

Json Session::server_info() const {
  return {{"name", catalog_.name}, {"version", catalog_.version}};
}

void Session::succeed(const Request& request, Json result) {
  if (request.revision == stateless_revision) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info();
  }
  settle(request, {{"jsonrpc", "2.0"}, {"id", request.id}, {"result", std::move(result)}});
}

void Session::settle(const Request& request, Json reply) {
  if (!request.batch) {
    if (!reply.is_null()) driver_.send(reply);
    return;
  }
  Batch& batch = *request.batch;
  if (!reply.is_null()) batch.replies.push_back(std::move(reply));
  if (--batch.awaited == 0 && !batch.replies.empty()) driver_.send(batch.replies);
}

}  // namespace sandkeep::mcp
