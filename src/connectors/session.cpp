#include "sandkeep/connectors/session.hpp"

#include <set>

#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/failures.hpp"
#include "sandkeep/connectors/mirror.hpp"
#include "sandkeep/mcp/revision.hpp"

namespace sandkeep::connectors {
namespace {

/// Over HTTP, word of a change may have no stream to come on.
constexpr Duration longest_listing_life = std::chrono::seconds(30);
constexpr std::size_t max_remote_tools = 10'000;
constexpr std::size_t max_listing_bytes = 16 * mib;

Json client_info() {
  return {{"name", "sandkeep"}, {"version", SANDKEEP_VERSION}};
}

/// Returns the size of what it added. Entries without a name are passed over.
std::size_t add_tools(const Json& entries, RemoteTools& tools) {
  std::size_t bytes = 0;
  for (const Json& entry : entries) {
    const RemoteTool tool{text_at(entry, "name"), text_at(entry, "description"),
                          member_at(entry, "inputSchema"),
                          member_at(member_at(entry, "annotations"), "readOnlyHint") == true};
    bytes += tool.name.size() + tool.description.size() + dump_json(tool.input_schema).size();
    if (!tool.name.empty()) tools.emplace(tool.name, tool);
  }
  return bytes;
}

}  // namespace

Task<std::shared_ptr<Session>> Session::open(Launch launch) {
  const auto open_channel = launch.settings.url ? open_http_channel : open_stdio_channel;
  const auto session = std::make_shared<Session>(open_channel(std::move(launch)));
  co_await session->greet();
  co_return session;
}

/// The handshake comes first: a stateless server refuses it at once, whereas an older one may meet
/// `server/discover` with silence, or exit.
Task<> Session::greet() {
  const Duration timeout = channel_->launch().settings.start_timeout;
  const Json offer = {{"protocolVersion", mcp::handshake_revisions.back()},
                      {"capabilities", Json::object()},
                      {"clientInfo", client_info()}};
  const Json handshake = (co_await ask({"initialize", offer, timeout})).envelope;
  if (!handshake.contains("error")) {
    const std::string revision = text_at(handshake["result"], "protocolVersion");
    if (!mcp::find_handshake_revision(revision)) {
      fail(ErrorCode::failed, "speaks an unknown revision of MCP, `{}`", abbreviate(revision));
    }
    channel_->set_revision(revision);
    co_await channel_->notify("notifications/initialized");
    co_return;
  }
  stateless_ = true;
  const Json found = (co_await ask({"server/discover", Json::object(), timeout})).envelope;
  const Json& revisions = member_at(member_at(found, "result"), "supportedVersions");
  if (std::count(revisions.begin(), revisions.end(), Json(mcp::stateless_revision)) == 0) {
    fail(ErrorCode::failed, "refused to begin: {}", abbreviate(words_of(handshake["error"]), 500));
  }
  channel_->set_revision(std::string(mcp::stateless_revision));
}

Task<Message> Session::ask(Request request) {
  if (stateless_) {
    request.params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", mcp::stateless_revision},
                               {"io.modelcontextprotocol/clientCapabilities", Json::object()},
                               {"io.modelcontextprotocol/clientInfo", client_info()}};
    request.headers["MCP-Protocol-Version"] = mcp::stateless_revision;
    request.headers["Mcp-Method"] = request.method;
  }
  return channel_->request(std::move(request));
}

Task<std::shared_ptr<const RemoteTools>> Session::tools(Deadline since, Duration timeout) {
  const Deadline wanted_at = Deadline::clock::now();
  const Turnstile::Turn turn = co_await listing_turns_.enter();
  const bool holds = listing_.tools && listing_.asked_at >= since &&
                     listing_.good_until >= wanted_at &&
                     listing_.tool_changes == channel_->tool_changes();
  if (holds) co_return listing_.tools;
  if (!channel_->usable()) fail(ErrorCode::unavailable, "stopped answering");
  listing_ = co_await list_tools(timeout);
  co_return listing_.tools;
}

Task<Session::Listing> Session::list_tools(Duration timeout) {
  const auto tools = std::make_shared<RemoteTools>();
  const Deadline began = Deadline::clock::now();
  Listing listing{tools, began, began + longest_listing_life, channel_->tool_changes()};
  std::set<std::string> cursors;
  std::size_t bytes = 0;
  for (Json params = Json::object(); Deadline::clock::now() < began + timeout;) {
    const Json reply = (co_await ask({"tools/list", params, timeout})).envelope;
    if (reply.contains("error")) {
      fail(ErrorCode::unavailable, "did not list its tools: {}",
           abbreviate(words_of(reply["error"]), 500));
    }
    const Json& page = reply["result"];
    if (member_at(page, "ttlMs").is_number_unsigned() &&
        page["ttlMs"] < longest_listing_life.count()) {
      listing.good_until = began + Duration(page["ttlMs"]);
    }
    const std::string cursor = text_at(page, "nextCursor");
    bytes += add_tools(member_at(page, "tools"), *tools) + cursor.size();
    if (bytes > max_listing_bytes || std::max(tools->size(), cursors.size()) > max_remote_tools) {
      fail(ErrorCode::failed, "lists more than the limit of {} tools or {}", max_remote_tools,
           format_size(max_listing_bytes));
    }
    if (cursor.empty()) co_return listing;
    if (!cursors.insert(cursor).second) fail(ErrorCode::failed, "lists its tools in a circle");
    params["cursor"] = cursor;
  }
  fail(ErrorCode::unavailable, "did not list all its tools within {}", format_duration(timeout));
}

Task<Answer> Session::call(RemoteTool tool, Json arguments, Duration timeout,
                           std::shared_ptr<rpc::Exchange> caller) {
  Request request{"tools/call", {{"name", tool.name}}, timeout, {}, std::move(caller)};
  if (stateless_) request.headers = mirrored_headers(tool.name, tool.input_schema, arguments);
  request.params["arguments"] = std::move(arguments);
  Message reply = co_await ask(std::move(request));
  const bool turned_away = member_at(member_at(reply.envelope, "error"), "code") == 429;
  Answer answer = answer_in(std::move(reply), channel_->launch().intake);
  // Scripts retry on a rate limit, and a tool may have met one halfway through its work.
  if (!tool.read_only && !turned_away) answer.rate_limited = false;
  co_return std::move(answer);
}

}  // namespace sandkeep::connectors
