#include "sandkeep/connectors/channel.hpp"

#include "sandkeep/mcp/messages.hpp"
#include "sandkeep/mcp/revision.hpp"

namespace sandkeep::connectors {
namespace {

Json rpc_message(std::string method, Json params) {
  Json message = {{"jsonrpc", "2.0"}, {"method", std::move(method)}};
  message["params"] = std::move(params);
  return message;
}

}  // namespace

Task<Message> Channel::request(Request request) {
  const auto self = shared_from_this();
  if (broken_) fail(ErrorCode::unavailable, "{}", broken_->what());
  const Id id = ++last_id_;
  const Deadline deadline = deadline_in(request.timeout);
  Json message = rpc_message(request.method, std::move(request.params));
  message["id"] = id;

  Waiter& waiter = waiters_[id];
  const auto caller = request.caller ? request.caller : std::make_shared<rpc::Exchange>();
  caller->on_cancel = [&waiter] { waiter.changed.notify_all(); };
  // The later deadline leaves it to this wait to tell of a timeout.
  start(carry(self, id, std::move(message), std::move(request.headers),
              deadline + std::chrono::seconds(5)));
  co_await waiter.changed.wait([&] { return waiter.settled() || caller->cancelled; }, deadline);
  caller->on_cancel = nullptr;
  const auto entry = waiters_.extract(id);
  forget(id);

  if (waiter.failure) throw Error(*waiter.failure);
  if (waiter.reply) co_return std::move(*waiter.reply);
  // In the stateless revision, closing the HTTP connection has said as much.
  const bool told = launch_.settings.url && revision_ == mcp::stateless_revision;
  if (!told && !revision_.empty()) {
    send_aside(rpc_message("notifications/cancelled", {{"requestId", id}}));
  }
  if (caller->cancelled) fail(ErrorCode::disconnected, "was told to cancel the call");
  retired_ = true;
  fail(ErrorCode::disconnected, "gave no answer within {}, and the next call starts it afresh",
       format_duration(request.timeout));
}

Task<> Channel::notify(std::string method, Json params) {
  return transmit(0, rpc_message(std::move(method), std::move(params)), {},
                  deadline_in(launch_.settings.start_timeout));
}

Task<> Channel::carry(std::shared_ptr<Channel> self, Id id, Json message, egress::Headers headers,
                      Deadline deadline) {
  try {
    co_await self->transmit(id, std::move(message), std::move(headers), deadline);
  } catch (const Error& error) {
    self->reject(id, error);
  }
  if (id == 0) --self->asides_;
}

void Channel::send_aside(Json message) {
  // A connector that asks without listening must not pile up our replies.
  constexpr std::size_t max_asides = 32;
  if (asides_ == max_asides) return;
  ++asides_;
  start(
      carry(shared_from_this(), 0, std::move(message), {}, deadline_in(std::chrono::seconds(10))));
}

void Channel::receive(Message message) {
  const Json& envelope = message.envelope;
  const Json& id = member_at(envelope, "id");
  if (envelope.contains("method")) {
    if (envelope["method"] == "notifications/tools/list_changed") ++tool_changes_;
    if (mcp::is_identifier(id)) answer_server(envelope);
    return;
  }
  // Lines that are no messages, such as a banner, end up here too.
  if (!id.is_number_unsigned() || !awaits(id)) return;
  if (!message.fault.empty()) {
    reject(id, {ErrorCode::failed, "sent an answer that was not kept: " + message.fault});
  } else if (!member_at(envelope, "result").is_object() && !envelope.contains("error")) {
    if (!envelope.contains("jsonrpc")) return;
    reject(id, {ErrorCode::failed, "sent an answer with neither a result nor an error"});
  } else {
    Waiter& waiter = waiters_.at(id);
    waiter.reply = std::move(message);
    waiter.changed.notify_all();
  }
}

void Channel::answer_server(const Json& request) {
  Json reply = {{"jsonrpc", "2.0"}, {"id", request["id"]}};
  if (request["method"] == "ping") {
    reply["result"] = Json::object();
  } else {
    reply["error"] = {{"code", mcp::Fault::unknown_method}, {"message", "Method not found"}};
  }
  send_aside(std::move(reply));
}

bool Channel::awaits(Id id) const {
  const auto waiter = waiters_.find(id);
  return waiter != waiters_.end() && !waiter->second.settled();
}

void Channel::reject(Id id, const Error& error) {
  if (!awaits(id)) return;
  waiters_.at(id).failure = error;
  waiters_.at(id).changed.notify_all();
}

void Channel::break_off(const Error& error) {
  retired_ = true;
  broken_ = error;
  for (const auto& waiter : waiters_) reject(waiter.first, error);
}

}  // namespace sandkeep::connectors
