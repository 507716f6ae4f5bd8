#include <boost/algorithm/string/predicate.hpp>

#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/channel.hpp"
#include "sandkeep/connectors/event_stream.hpp"
#include "sandkeep/connectors/message_reader.hpp"

namespace sandkeep::connectors {
namespace {

constexpr const char* session_header = "Mcp-Session-Id";

std::string_view meaning_of_status(unsigned status) {
  if (status == 401 || status == 403) return " (it refuses the credentials in its `headers`)";
  if (status == 429) return " (too many requests)";
  return status < 400 ? " (a redirect; its `url` must be the final one)" : "";
}

/// The specification says 404 for a session that has ended, and many servers say 400.
bool tells_of_lost_session(unsigned status, const std::string& reason) {
  if (status != 400) return status == 404;
  return reason.empty() || boost::icontains(reason, "session") ||
         boost::icontains(reason, "initializ");
}

/// Streamable HTTP, with a connection for each message.
class HttpChannel final : public Channel {
 public:
  HttpChannel(Launch launch, config::SecureUrl url)
      : Channel(std::move(launch)), url_(std::move(url)) {}

  void close() override {
    if (session_.empty() || expired()) return;
    start(end_session(std::static_pointer_cast<HttpChannel>(shared_from_this())));
  }

 private:
  [[nodiscard]] egress::WebServer server() const {
    return {url_.tls, url_.authority, launch().settings.ca_file, launch().upstream};
  }

  [[nodiscard]] egress::Headers with_own(egress::Headers headers) const {
    headers.insert(launch().headers.begin(), launch().headers.end());
    headers["Accept"] = "application/json, text/event-stream";
    headers["Content-Type"] = "application/json";
    if (!revision().empty()) headers["MCP-Protocol-Version"] = revision();
    if (!session_.empty()) headers[session_header] = session_;
    return headers;
  }

  static Task<> end_session(std::shared_ptr<HttpChannel> self) {
    egress::WebCall call(self->server(), deadline_in(std::chrono::seconds(10)));
    try {
      co_await call.connect();
      co_await call.send("DELETE", self->url_.target, self->with_own({}), {});
    } catch (const Error&) {
      co_return;  // The server drops idle sessions by itself.
    }
  }

  void forget(Id id) override {
    if (const auto call = calls_.extract(id)) call.mapped()->abort();
  }

  Task<> transmit(Id id, Json message, egress::Headers headers, Deadline deadline) override {
    const auto call = std::make_shared<egress::WebCall>(server(), deadline);
    if (id != 0 && !awaits(id)) co_return;
    if (id != 0) calls_[id] = call;
    if (const auto failure = co_await failure_of(call->connect())) {
      fail(ErrorCode::unavailable, "cannot be reached at {}: {}", url_.origin(), *failure);
    }
    const bool in_session = !session_.empty();
    unsigned status = 0;
    try {
      status = co_await call->send("POST", url_.target, with_own(std::move(headers)),
                                   dump_json(message));
      if (status < 300 && id != 0) co_await read_reply(call.get(), id);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      fail(ErrorCode::disconnected, "broke off: {}", error.what());
    }
    if (status >= 300) receive(co_await read_refusal(call.get(), id, status, in_session));
    if (awaits(id)) fail(ErrorCode::disconnected, "ended its response with no MCP answer");
  }

  Task<> read_reply(egress::WebCall* call, Id id) {
    if (revision().empty()) session_ = call->header(session_header);
    const bool streamed = boost::istarts_with(call->header("Content-Type"), "text/event-stream");
    MessageReader reader(launch().intake);
    EventSplitter events;
    for (std::string bytes; awaits(id) && !(bytes = co_await call->read_piece()).empty();) {
      const auto pieces =
          streamed ? events.feed(bytes) : std::vector<EventSplitter::Piece>{{bytes}};
      for (const EventSplitter::Piece& piece : pieces) {
        co_await reader.feed(piece.data);
        if (piece.ends_event) pass_on(co_await reader.take());
      }
    }
    pass_on(co_await reader.take());
  }

  void pass_on(std::optional<Message> message) {
    if (message) receive(std::move(*message));
  }

  /// Spells an HTTP error as the JSON-RPC error that it amounts to. Of its body only a JSON-RPC
  /// error is quoted: a gateway's page may repeat the request.
  Task<Message> read_refusal(egress::WebCall* call, Id id, unsigned status, bool in_session) {
    if (status >= 500) fail(ErrorCode::disconnected, "failed with HTTP {}", status);
    const Json body = Json::parse(co_await call->read_body(64 * kib), nullptr, false);
    const std::string reason = text_at(member_at(body, "error"), "message");
    if (in_session && tells_of_lost_session(status, reason)) {
      expire();
      fail(ErrorCode::unavailable, "no longer knows its session (HTTP {})", status);
    }
    Json error = {{"code", status},
                  {"message",
                   fmt::format("HTTP {}{}{}{}", status, meaning_of_status(status),
                               reason.empty() ? "" : ": ", launch().intake->mask.replace(reason))}};
    const Json seconds = Json::parse(call->header("Retry-After"), nullptr, false);
    if (seconds.is_number()) error["data"]["retryAfter"] = seconds;
    co_return Message{.envelope = {{"id", id}, {"error", std::move(error)}}};
  }

  config::SecureUrl url_;
  std::string session_;
  std::map<Id, std::shared_ptr<egress::WebCall>> calls_;
};

}  // namespace

std::shared_ptr<Channel> open_http_channel(Launch launch) {
  config::SecureUrl url = launch.settings.url.value();
  return std::make_shared<HttpChannel>(std::move(launch), std::move(url));
}

}  // namespace sandkeep::connectors
