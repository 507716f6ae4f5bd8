// What a session does for each MCP method.

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/mcp/session.hpp"

namespace sandkeep::mcp {
namespace {

bool is_one_of(std::string_view method, std::initializer_list<std::string_view> methods) {
  return std::ranges::count(methods, method) > 0;
}

bool is_task_method(std::string_view method) {
  return is_one_of(method, {"tasks/get", "tasks/update", "tasks/cancel"});
}

std::optional<Refusal> check_call(const std::vector<ToolSpec>& tools, Json& params) {
  const Json& name = params["name"];
  if (std::ranges::none_of(tools, [&](const ToolSpec& tool) { return name == tool.name; })) {
    return Refusal{Fault::invalid_params, "Unknown tool: " + abbreviate(dump_json(name))};
  }
  Json& arguments = params["arguments"];
  if (arguments.is_null()) arguments = Json::object();
  if (!arguments.is_object()) return Refusal{Fault::invalid_params, "arguments must be an object"};
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> Session::dispatch(Request& request, Json params) {
  const Json& meta = params["_meta"];
  const std::string& method = request.method;
  if (std::optional<Refusal> refusal = check_envelope(method, params, mirror_)) return refusal;
  const bool stateless = is_stateless(meta);
  if (stateless) request.revision = stateless_revision;
  if (meta.contains("progressToken")) request.progress_token = meta["progressToken"];

  if (is_one_of(method,
                {"tools/call", "resources/list", "resources/templates/list", "resources/read",
                 "resources/directory/read", "skills/list", "skills/get", "completion/complete"}) ||
      (stateless && is_task_method(method))) {
    return delegate(request, std::move(params));
  }
  try {
    return answer_from_catalog(request, params);
  } catch (const Error& error) {
    return Refusal{Fault::invalid_params, error.what()};
  }
}

std::optional<Refusal> Session::answer_from_catalog(const Request& request, Json& params) {
  const std::string& method = request.method;
  const bool stateless = request.revision == stateless_revision;
  if (is_one_of(method, {"tools/list", "prompts/list"}) && !params["cursor"].is_null()) {
    return Refusal{Fault::invalid_params, "unknown cursor"};
  }
  if (method == "tools/list") {
    settle(request, result_message(request.id, catalog_.tool_listing(request.revision)));
  } else if (method == "prompts/list") {
    succeed(request, list_prompts(catalog_.prompts()));
  } else if (method == "prompts/get") {
    succeed(request, get_prompt(catalog_.prompts(), params));
  } else if (method == "server/discover") {
    succeed(request, catalog_.greeting(stateless_revision));
  } else if (method == "initialize" && !stateless) {
    const Json& version = params["protocolVersion"];
    if (!version.is_string()) return Refusal{Fault::invalid_params, "protocolVersion is missing"};
    negotiated_ =
        find_handshake_revision(version.get<std::string>()).value_or(handshake_revisions.back());
    succeed(request, catalog_.greeting(*negotiated_));
  } else if (is_one_of(method, {"ping", "logging/setLevel"}) && !stateless) {
    // No log is ever sent, so every level is kept to.
    succeed(request, Json::object());
  } else {
    return Refusal{.fault = Fault::unknown_method,
                   .message = "Method not found: " + abbreviate(method),
                   .kind = stateless ? Kind::unknown_method : Kind::reply};
  }
  return std::nullopt;
}

std::optional<Refusal> Session::delegate(Request& request, Json params) {
  const bool is_call = request.method == "tools/call";
  const bool accepts_task = request.revision == stateless_revision &&
                            declares_extension(params["_meta"], tasks_extension);
  if (is_task_method(request.method) && !accepts_task) {
    return rejection(
        Fault::missing_capability, "the client has not declared the tasks extension",
        {{"requiredCapabilities", {{"extensions", {{tasks_extension, Json::object()}}}}}});
  }
  if (is_call) {
    if (std::optional<Refusal> refusal = check_call(catalog_.tools, params)) return refusal;
  }
  if (request.method == "resources/read") request.resource = params["uri"];
  params.erase("_meta");
  jobs_[++last_ticket_] = request;
  driver_.start_job(last_ticket_, {request.method, std::move(params), accepts_task});
  return std::nullopt;
}

}  // namespace sandkeep::mcp
