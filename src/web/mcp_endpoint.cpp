#include "sandkeep/web/mcp_endpoint.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/tools/toolbox.hpp"
#include "sandkeep/web/bearer.hpp"
#include "sandkeep/web/mcp_cancellation.hpp"

namespace sandkeep::web {
namespace {

/// A reply that takes longer opens a stream, since clients and proxies give up on silence.
constexpr Duration longest_silence{5000};
constexpr std::size_t max_bytes_parsed_on_loop = 64 * kib;
/// Of the rate limit, for a request that is answered from memory.
constexpr double light_cost = 0.01;
constexpr const char* session_header = "Mcp-Session-Id";
constexpr const char* end_session_service = "end MCP session";

/// The type without its parameters, in lower case.
std::string bare_media_type(std::string_view field) {
  return lower_case(trim(field.substr(0, field.find(';'))));
}

/// The forms of a reply that a client takes.
struct Forms {
  bool json = false;
  bool events = false;
};

Forms accepted_forms(const Headers& headers) {
  Forms forms;
  for (const std::string_view entry : split(headers.find("Accept").value_or("*/*"), ',')) {
    const std::string type = bare_media_type(entry);
    forms.json |= type == "application/json" || type == "application/*" || type == "*/*";
    forms.events |= type == "text/event-stream" || type == "text/*";
  }
  return forms;
}

/// Empty if it is repeated, so that it equals nothing: a proxy may have read the other one.
std::optional<std::string> mirrored(const Headers& headers, std::string_view name) {
  if (headers.count(name) > 1) return "";
  return std::optional<std::string>(headers.find(name));
}

Response respond_with_message(mcp::Outgoing message) {
  Status status = Status::ok;
  if (message.kind == mcp::Kind::rejection) status = Status::bad_request;
  if (message.kind == mcp::Kind::unknown_method) status = Status::not_found;
  return respond("application/json", std::move(message.text), status);
}

Response refuse_post(Status status, mcp::Fault fault, std::string message) {
  return respond("application/json", mcp::error_message({}, {fault, std::move(message)}).text,
                 status);
}

Response refuse_session() {
  return refuse_post(Status::not_found, mcp::Fault::invalid_request,
                     "the session is unknown or has ended; initialize a new one");
}

/// Lets go of the text, so that a large call is not held twice.
Task<Json> parse_body(std::string text) {
  const auto parse = [&] { return mcp::parse_message(std::exchange(text, {})); };
  if (text.size() <= max_bytes_parsed_on_loop) co_return parse();
  co_return co_await off_loop(parse);
}

Task<> stream_post(std::shared_ptr<McpPost> post, std::shared_ptr<void> /*attendance*/,
                   Client& client, EventStream& stream) {
  for (bool open = true; open && !post->exhausted();) {
    if (post->outbox().empty()) {
      open = co_await stream.keep_alive();
    } else {
      const std::string text = std::move(post->outbox().front().text);
      post->outbox().pop_front();
      client.hold(text.size());
      open = co_await stream.send_text("message", text);
    }
    if (open) co_await post->await_news(deadline_in(longest_silence));
  }
}

/// Plain JSON if the reply comes soon and alone, and otherwise a stream.
Task<Response> answer_post(std::shared_ptr<McpPost> post, Client& client, Forms forms) {
  std::deque<mcp::Outgoing>& outbox = post->outbox();
  if (post->exhausted()) co_return Response{.status = Status::accepted};
  const std::shared_ptr<void> attendance = post->attend(client);
  if (forms.events) {
    co_await post->await_news(deadline_in(longest_silence));
    const mcp::Kind first = outbox.empty() ? mcp::Kind::notification : outbox.front().kind;
    if (first == mcp::Kind::notification || (first == mcp::Kind::reply && !forms.json)) {
      co_return respond_events(std::bind_front(stream_post, post, attendance, std::ref(client)));
    }
  }
  while (!post->exhausted()) {
    co_await post->await_news(never);
    std::erase_if(outbox, [](const auto& each) { return each.kind == mcp::Kind::notification; });
    if (!outbox.empty()) co_return respond_with_message(std::move(outbox.front()));
  }
  co_return Response{.status = Status::accepted};
}

Task<Response> refuse_stream(Request& /*request*/, accounts::Identity /*caller*/) {
  Response response = refuse_post(Status::method_not_allowed, mcp::Fault::invalid_request,
                                  "this server sends nothing unasked, so it offers no stream");
  response.headers.add("Allow", "POST, DELETE");
  co_return response;
}

}  // namespace

McpEndpoint::McpEndpoint(Site& site, accounts::Directory& directory)
    : site_(site), directory_(directory) {
  Router& router = site.router;
  router.add("POST", "/mcp", with_bearer(directory, std::bind_front(&McpEndpoint::post, this)));
  router.add("DELETE", "/mcp",
             with_bearer(directory, std::bind_front(&McpEndpoint::end_session, this)));
  router.add("GET", "/mcp", with_bearer(directory, refuse_stream));
  offer_cancellation(directory.peers(), busy_);
  directory.peers().offer_answer(end_session_service, [this](const Json& session) {
    sessions_.end(session.at("account"), session.at("id"));
    return Json();
  });
}

Task<Response> McpEndpoint::post(Request& request, accounts::Identity caller) {
  if (bare_media_type(request.headers["Content-Type"]) != "application/json") {
    co_return refuse_post(Status::unsupported_media_type, mcp::Fault::invalid_request,
                          "Content-Type must be application/json");
  }
  const Forms forms = accepted_forms(request.headers);
  if (!forms.json && !forms.events) {
    co_return refuse_post(Status::not_acceptable, mcp::Fault::invalid_request,
                          "Accept must have application/json or text/event-stream");
  }
  std::string body = co_await request.client.read_body(mcp::max_message_bytes);
  const bool small = body.size() < 4 * kib;
  Json message;
  try {
    message = co_await parse_body(std::move(body));
  } catch (const Error& error) {
    co_return refuse_post(Status::bad_request, mcp::Fault::unparsable, error.what());
  }
  const bool greets = message.contains("method") && message["method"] == "initialize";
  const bool batch = message.is_array();
  std::optional<McpSender> sender = read_sender(request, caller, greets);
  if (!sender) co_return refuse_session();

  const auto post =
      std::make_shared<McpPost>(directory_, busy_, catalog_for(caller.account), std::move(*sender));
  request.cost = static_cast<double>(batch ? message.size() : 1);
  post->session().receive(std::move(message));
  if (small && !batch && !post->had_jobs()) request.cost = light_cost;
  Response response = co_await answer_post(post, request.client, forms);
  if (const std::optional<mcp::Revision> revision = post->session().negotiated()) {
    response.headers.add(session_header, McpSessions::open(caller.account, *revision));
  }
  co_return response;
}

/// Nothing if the request names a session that is not there. None is demanded, since some apps
/// leave it out.
std::optional<McpSender> McpEndpoint::read_sender(const Request& request, accounts::Identity caller,
                                                  bool greets) const {
  McpSender sender{
      .identity = std::move(caller),
      .revision = mcp::with_batches,
      .mirror = {mirrored(request.headers, "MCP-Protocol-Version"),
                 mirrored(request.headers, "Mcp-Method"), mirrored(request.headers, "Mcp-Name")}};
  const std::string claimed = sender.mirror.revision.value_or("");
  if (!greets && claimed < mcp::stateless_revision)
    sender.session_id = request.headers[session_header];
  if (!sender.session_id.empty()) {
    const auto revision = sessions_.find(sender.identity.account, sender.session_id);
    if (!revision) return std::nullopt;
    sender.revision = *revision;
  }
  if (!claimed.empty()) {
    sender.revision =
        mcp::find_handshake_revision(claimed).value_or(mcp::handshake_revisions.back());
  }
  return sender;
}

Task<Response> McpEndpoint::end_session(Request& request, accounts::Identity caller) {
  const std::optional<std::string_view> id = request.headers.find(session_header);
  if (!id) {
    Response response = refuse_post(Status::method_not_allowed, mcp::Fault::invalid_request,
                                    "with no Mcp-Session-Id there is nothing to delete");
    response.headers.add("Allow", "POST");
    co_return response;
  }
  if (!sessions_.find(caller.account, *id)) co_return refuse_session();
  const Json session = {{"account", caller.account}, {"id", *id}};
  co_await directory_.peers().ask_all(end_session_service, session);
  co_return Response{};
}

std::shared_ptr<const mcp::Catalog> McpEndpoint::catalog_for(const std::string& account) {
  constexpr std::size_t max_catalogs = 1000;
  if (config_ != site_.latest || catalogs_.size() > max_catalogs) catalogs_.clear();
  config_ = site_.latest;
  std::shared_ptr<const mcp::Catalog>& catalog = catalogs_[account];
  if (!catalog) catalog = std::make_shared<mcp::Catalog>(tools::catalog(*config_, account));
  return catalog;
}

void McpEndpoint::cut_short() {
  for (const auto& [account, posts] : busy_) std::ranges::for_each(posts, &McpPost::cut_short);
}

}  // namespace sandkeep::web
