#include "sandkeep/base/rpc.hpp"

#include <sys/socket.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep::rpc {
namespace {

/// The place of a string that is long enough to be worth sending as it is, unescaped.
std::optional<Json::json_pointer> find_long_string(const Json& value) {
  if (value.is_string()) {
    const std::size_t size = value.get_ref<const std::string&>().size();
    if (size >= 2 * kib && size <= 32 * mib) return Json::json_pointer();
  }
  if (!value.is_object()) return std::nullopt;
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    if (const auto place = find_long_string(member)) return Json::json_pointer() / key / *place;
  }
  return std::nullopt;
}

/// Puts `content` in an envelope. Where it has no payload, a long string travels as that.
Frame wrap(Json envelope, Frame content) {
  if (const auto place = content.payload.empty() ? find_long_string(content.body) : std::nullopt) {
    content.payload.swap(content.body[*place].get_ref<std::string&>());
    envelope["payload_at"] = place->to_string();
  }
  envelope["body"] = std::move(content.body);
  return {std::move(envelope), std::move(content.payload)};
}

Frame unwrap(Frame& envelope) {
  Frame content{std::move(envelope.body.at("body")), std::move(envelope.payload)};
  if (const auto place = envelope.body.find("payload_at"); place != envelope.body.end()) {
    content.body.at(Json::json_pointer(place->get<std::string>())) =
        std::exchange(content.payload, {});
  }
  return content;
}

struct Connection {
  std::shared_ptr<FrameStream> stream;
  Handler handler;
  std::map<std::uint64_t, std::shared_ptr<Exchange>> exchanges;
};

Task<> answer_call(std::shared_ptr<Connection> connection, Frame call,
                   std::shared_ptr<Exchange> exchange) {
  const std::uint64_t id = call.body.at("id");
  Frame reply{{{"id", id}}};
  try {
    reply =
        wrap(reply.body, co_await connection->handler(call.body.at("op"), unwrap(call), exchange));
  } catch (const Error& error) {
    reply.body["error"] = {{"code", error.code()}, {"message", error.what()}};
  } catch (const std::exception& error) {
    reply.body["error"] = {{"code", ErrorCode::failed}, {"message", error.what()}};
  }
  connection->exchanges.erase(id);
  connection->stream->send(reply);
}

void accept_frame(const std::shared_ptr<Connection>& connection, Frame frame) {
  const std::uint64_t id = frame.body.at("id");
  if (frame.body.contains("cancel")) {
    const auto found = connection->exchanges.find(id);
    if (found == connection->exchanges.end()) return;
    found->second->cancelled = true;
    if (found->second->on_cancel) found->second->on_cancel();
    return;
  }
  const auto exchange = connection->exchanges[id] = std::make_shared<Exchange>();
  exchange->report = [stream = connection->stream, id](Json report) {
    stream->send({{{"id", id}, {"report", std::move(report)}}});
  };
  start(answer_call(connection, std::move(frame), exchange));
}

}  // namespace

Task<> serve(std::shared_ptr<FrameStream> stream, Handler handler) {
  const auto connection = std::make_shared<Connection>(stream, std::move(handler));
  try {
    for (;;) accept_frame(connection, co_await stream->receive());
  } catch (const std::exception&) {
    stream->close();
  }
  for (const auto& [id, exchange] : connection->exchanges) exchange->abandoned = true;
}

Task<> accept_each(Fd listener, std::function<void(Fd)> accepted) {
  for (;;) {
    Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) {
      accepted(std::move(socket));
    } else if (errno == EAGAIN) {
      co_await readable(listener.get());
    } else {
      co_await sleep_for(Duration(50));  // Out of descriptors; the peer stays in the queue.
    }
  }
}

void Observer::cancel() {
  cancelled_ = true;
  if (send_cancellation_) send_cancellation_();
}

std::shared_ptr<Client> Client::over(Fd socket, FrameLimits limits, Reports reports) {
  auto client = std::make_shared<Client>();
  client->reports_ = reports;
  client->stream_ = std::make_shared<FrameStream>(std::move(socket), limits);
  start(listen(client));
  return client;
}

Task<Frame> Client::call(std::string operation, Frame request, Deadline deadline,
                         Observer* observer) {
  const auto self = shared_from_this();
  const std::uint64_t id = ++last_id_;
  Call& call = calls_[id];
  call.observer = observer;
  const std::uint64_t sent =
      stream_->send(wrap({{"id", id}, {"op", operation}}, std::move(request)));
  if (observer != nullptr) {
    observer->send_cancellation_ = [stream = stream_, id] {
      stream->send({{{"id", id}, {"cancel", true}}});
    };
    if (observer->cancelled_) observer->cancel();
  }
  co_await call.answered.wait([&] { return call.reply.has_value() || !connected_; }, deadline);
  std::optional<Frame> reply = std::move(call.reply);
  calls_.erase(id);

  if (!reply && !connected_) fail(ErrorCode::disconnected, "the connection closed");
  if (!reply) {
    // Or requests would pile up for a peer that has stopped reading.
    stream_->withdraw(sent);
    ++overdue_;
    fail(ErrorCode::unavailable, "no answer came in time to the request to {}", operation);
  }
  if (const auto error = reply->body.find("error"); error != reply->body.end()) {
    throw Error(error->at("code"), error->at("message"));
  }
  co_return unwrap(*reply);
}

Task<> Client::hang_up(Deadline deadline) {
  const auto self = shared_from_this();
  stream_->finish_sending();
  co_await disconnected_.wait([&] { return !connected_; }, deadline);
  close();
}

Task<> Client::listen(std::shared_ptr<Client> self) {
  try {
    for (;;) self->dispatch(co_await self->stream_->receive());
  } catch (const Error& error) {
    const bool by_stream = error.code() == ErrorCode::disconnected;
    self->breach_ = by_stream ? self->stream_->refusal() : error.what();
  } catch (const std::exception&) {
    self->breach_ = "a message is malformed";
  }
  self->close();
  self->connected_ = false;
  self->disconnected_.notify_all();
  for (auto& [id, call] : self->calls_) call.answered.notify_all();
}

void Client::dispatch(Frame frame) {
  const auto found = calls_.find(frame.body.at("id"));
  Call* const call = found == calls_.end() || found->second.reply ? nullptr : &found->second;
  if (const auto report = frame.body.find("report"); report != frame.body.end()) {
    if (reports_ == Reports::refused) fail(ErrorCode::invalid, "a report was not asked for");
    const Observer* const observer = call != nullptr ? call->observer : nullptr;
    if (observer != nullptr && observer->on_report) observer->on_report(*report);
  } else if (call != nullptr) {
    call->reply = std::move(frame);
    call->answered.notify_all();
  } else if (overdue_-- == 0) {
    fail(ErrorCode::invalid, "a reply was not asked for");
  }
}

}  // namespace sandkeep::rpc
