// The explorer's routes, with what each needs of an account.

#include "sandkeep/web/explorer.hpp"

#include <algorithm>
#include <array>

#include "sandkeep/base/text.hpp"
#include "sandkeep/web/bearer.hpp"
#include "sandkeep/web/explorer_api.hpp"
#include "sandkeep/web/explorer_page.hpp"
#include "sandkeep/web/explorer_sessions.hpp"
#include "sandkeep/web/forwarding.hpp"

namespace sandkeep::web {
namespace explorer {
namespace {

/// What is at `/api/sandboxes/ID/NAME`.
struct Endpoint {
  std::string_view method;
  std::string_view name;
  Task<Response> (*answer)(const Visit&);
  /// The account must be allowed this tool.
  const char* tool;
  /// Its name in the audit log. What the page polls has none, or would soon fill the log.
  const char* deed = nullptr;
};

constexpr auto endpoints = std::to_array<Endpoint>({
    {"GET", "", show_summary, "status"},
    {"GET", "facts", show_facts, "status"},
    {"GET", "steps", list_steps, "status"},
    {"GET", "code", send_code, "status"},
    {"GET", "figure", send_figure, "status"},
    {"GET", "outputs", list_outputs, "read_file"},
    {"GET", "file", send_output, "read_file", "download"},
    {"POST", "interrupt", interrupt_sandbox, "interrupt", "interrupt"},
    {"POST", "hibernate", hibernate_sandbox, "interrupt", "hibernate"},
    {"POST", "end", end_sandbox, "end_sandbox", "end_sandbox"},
    {"POST", "restore", restore_sandbox, "new_sandbox", "restore"},
});

Task<Response> visit_sandbox(accounts::Directory& directory, Request& request,
                             accounts::Identity who) {
  const std::size_t slash = request.rest.find('/');
  const std::string name = slash == std::string::npos ? "" : request.rest.substr(slash + 1);
  const auto* const endpoint = std::ranges::find(endpoints, name, &Endpoint::name);
  if (endpoint == endpoints.end()) fail(ErrorCode::not_found, "nothing is served at this path");
  if (endpoint->method != (request.method == "HEAD" ? "GET" : request.method)) {
    Response refusal =
        refuse(Status::method_not_allowed, fmt::format("this path takes {}", endpoint->method));
    refusal.headers.add("Allow", std::string(endpoint->method));
    co_return refusal;
  }

  const Visit visit{directory, who, request, request.rest.substr(0, slash)};
  if (cluster::Peers& peers = directory.peers(); !peers.is_here(visit.id)) {
    request.query.erase("key");  // The session has been turned into its credentials.
    co_return co_await forward_request(peers, peers.home_of(visit.id), request);
  }
  if (endpoint->deed == nullptr) {
    directory.require(who, endpoint->tool);
    co_return co_await endpoint->answer(visit);
  }
  const accounts::Action action{endpoint->deed, endpoint->tool, visit.id,
                                request.parameter("path")};
  co_return co_await directory.perform(who, action, endpoint->answer(visit));
}

Task<Response> visit_list(accounts::Directory& directory, Request& request,
                          accounts::Identity who) {
  directory.require(who, "status");
  co_return co_await list_sandboxes({directory, who, request});
}

Task<Response> list_memories(accounts::Directory& directory, Request& request,
                             accounts::Identity who) {
  directory.require(who, "recall");
  const std::int64_t limit = Visit{directory, who, request}.number("limit", 50, memory::max_listed);
  co_return respond_json(
      co_await directory.memories().list(who.account, "", request.parameter("query"), limit));
}

Task<Response> delete_memory(accounts::Directory& directory, Request& request,
                             accounts::Identity who) {
  const accounts::Action action{.name = "memory rm", .tool = "remember", .subject = request.rest};
  co_await directory.perform(who, action, directory.memories().remove(who.account, request.rest));
  co_return Response{.status = Status::no_content};
}

/// Who is signed in, and which buttons the page may offer.
Json greeting_for(accounts::Directory& directory, const std::string& account) {
  Json actions = Json::array();
  for (const Endpoint& endpoint : endpoints) {
    const bool allowed = directory.config()->accounts.may_use_tool(account, endpoint.tool);
    if (endpoint.method == "POST" && allowed) actions.push_back(endpoint.name);
  }
  return {{"account", account}, {"actions", actions}};
}

Task<Response> greet(accounts::Directory& directory, Request& /*request*/, accounts::Identity who) {
  co_return respond_json(greeting_for(directory, who.account));
}

Task<Response> sign_in(accounts::Directory& directory, std::shared_ptr<Sessions> sessions,
                       Request& request, accounts::Identity who) {
  directory.audit(who, {.action = "sign_in"});
  co_return sessions->open(request, who.account, greeting_for(directory, who.account));
}

Task<Response> sign_out(std::shared_ptr<Sessions> sessions, Request& request) {
  co_return co_await sessions->close(request);
}

Task<Response> with_session(std::shared_ptr<Sessions> sessions, Handler guarded, Request& request) {
  co_await sessions->vouch_for(request);
  co_return co_await guarded(request);
}

}  // namespace

std::shared_ptr<sandbox::Sandbox> Visit::find_sandbox() const {
  try {
    return directory.registry().find(who.account, id);
  } catch (const Error& error) {
    // The registry's advice is for a model.
    if (error.code() != ErrorCode::not_found) throw;
    fail(ErrorCode::not_found, "This account has no sandbox with that ID.");
  }
}

std::int64_t Visit::number(const std::string& name, std::int64_t fallback,
                           std::int64_t most) const {
  const std::string text = request.parameter(name);
  if (text.empty()) return fallback;
  const std::uint64_t value = leading_number(text);
  if (std::to_string(value) != text || std::cmp_greater(value, most)) {
    fail(ErrorCode::invalid, "`{}` must be a whole number from 0 to {}", name, most);
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace explorer

void add_explorer(Router& router, accounts::Directory& directory) {
  using namespace explorer;
  const auto sessions = std::make_shared<Sessions>(directory.peers());
  offer_glances(directory.registry());
  const auto signed_in = [&](auto handler) -> Handler {
    return std::bind_front(with_session, sessions,
                           with_bearer(directory, std::bind_front(handler, std::ref(directory))));
  };
  router.add("GET", "/", serve_page);
  router.add("GET", "/page/*", serve_page);
  router.add("POST", "/api/session",
             with_bearer(directory, std::bind_front(sign_in, std::ref(directory), sessions)));
  router.add("DELETE", "/api/session", std::bind_front(sign_out, sessions));
  router.add("GET", "/api/session", signed_in(greet));
  router.add("GET", "/api/memories", signed_in(list_memories));
  router.add("DELETE", "/api/memories/*", signed_in(delete_memory));
  router.add("GET", "/api/sandboxes", signed_in(visit_list));
  router.add("GET", "/api/sandboxes/*", signed_in(visit_sandbox));
  router.add("POST", "/api/sandboxes/*", signed_in(visit_sandbox));
}

}  // namespace sandkeep::web
