#include "sandkeep/egress/client.hpp"

#include "sandkeep/base/error.hpp"

namespace sandkeep::egress {
namespace {

constexpr std::chrono::minutes idle_limit{15};
/// A client that has stopped sending may still be reading, but has most likely gone.
constexpr std::chrono::minutes idle_limit_after_hang_up{1};

constexpr Framing endless{.kind = Framing::Kind::until_closed};

/// Many clients show the status line and nothing else.
std::string_view status_for(const Error& error) {
  return error.code() == ErrorCode::invalid ? "403 Refused by the sandbox's network policy"
                                            : "502 Bad Gateway";
}

}  // namespace

void Client::abort() {
  client_.abort();
  server_.abort();
}

bool Client::has_idled_too_long() const {
  const auto idle = Deadline::clock::now() - std::max(client_.last_active(), server_.last_active());
  return idle > idle_limit || (idle > idle_limit_after_hang_up && client_.has_hung_up());
}

Task<> Client::serve(Fd socket) {
  client_.adopt(std::move(socket));
  std::string last_words;
  try {
    while (co_await serve_request()) stage_ = Stage::reading;
  } catch (const Error& error) {
    if (stage_ == Stage::reading) last_words = error_response("400 Bad Request", error.what());
    if (stage_ == Stage::forwarding) {
      last_words = error_response(status_for(error), error.what());
      if (error.code() != ErrorCode::disconnected) gateway_.report(error.what());
    }
  }
  server_.abort();
  co_await failure_of(client_.write(std::move(last_words)));
  co_await failure_of(client_.finish());
}

Task<bool> Client::serve_request() {
  const auto head = co_await client_.read_head();
  if (!head) co_return false;
  const RequestHead request = RequestHead::parse(*head);
  stage_ = Stage::forwarding;
  if (request.traffic() == Traffic::plain_http) co_return co_await exchange(request);

  co_await connect_for(request);
  stage_ = Stage::answering;
  co_await client_.write("HTTP/1.1 200 Connection established\r\n\r\n");
  co_await relay_both_ways();
  co_return false;
}

Task<> Client::connect_for(const RequestHead& request) {
  // After an upgrade the bytes go unchecked, so an upstream proxy must not be reading them as HTTP.
  const Traffic traffic = request.upgrade.empty() ? request.traffic() : Traffic::tunnel;
  via_ = co_await gateway_.connect(server_, request.destination, traffic);
}

Task<bool> Client::exchange(const RequestHead& request) {
  // A policy never changes, so the verdict on a kept connection's destination still stands.
  if (kept_ == request.destination && request.repeatable() && server_.is_quiet()) {
    if (auto head = co_await ask_on_kept_connection(request)) {
      co_return co_await relay_response(request, std::move(head), std::nullopt);
    }
  }
  co_await connect_for(request);
  co_await server_.write(request.forwarded(via_));
  std::optional<Pending<bool>> body;
  if (request.body.kind != Framing::Kind::none) {
    body.emplace(upload(shared_from_this(), request.body));
  }
  co_return co_await relay_response(request, co_await server_.read_head(), body);
}

Task<std::optional<std::string>> Client::ask_on_kept_connection(const RequestHead& request) {
  try {
    co_await server_.write(request.forwarded(via_));
    co_return co_await server_.read_head();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disconnected) throw;
    co_return std::nullopt;
  }
}

Task<bool> Client::relay_response(const RequestHead& request, std::optional<std::string> head,
                                  std::optional<Pending<bool>> upload) {
  ResponseHead response;
  for (;; head = co_await server_.read_head()) {
    if (!head) fail(ErrorCode::failed, "{} closed without answering.", request.destination.text());
    response = ResponseHead::parse(*head, request.method);
    if (response.status >= 200 || response.status == 101) break;
    if (!request.old_version) co_await client_.write(response.forwarded(true));
  }
  if (via_ && response.from_proxy) response.fail_at_upstream(request.destination);

  const bool sent = !upload || (upload->done() && upload->value());
  const bool switching = response.status == 101;
  if (switching && (request.upgrade.empty() || !sent)) {
    fail(ErrorCode::failed, "{} switched protocols unasked.", request.destination.text());
  }
  const bool delimited = !switching && response.body.kind != Framing::Kind::until_closed;
  const bool keep_client = request.keep_alive && sent && delimited;
  stage_ = Stage::answering;
  co_await client_.write(response.forwarded(keep_client));
  co_await (switching ? relay_both_ways() : server_.pass_body(client_, response.body));

  kept_ = request.destination;
  if (!request.repeatable() || !response.keep_alive) server_.close();
  co_return keep_client;
}

Task<> Client::relay_both_ways() {
  const Pending<bool> sending(upload(shared_from_this(), endless));
  co_await server_.pass_body(client_, endless);
  client_.stop_writing();
  co_await sending.wait();
}

Task<bool> Client::upload(std::shared_ptr<Client> self, Framing framing) {
  const bool broke =
      (co_await failure_of(self->client_.pass_body(self->server_, framing))).has_value();
  if (broke || framing.kind == endless.kind) self->server_.stop_writing();
  co_return !broke;
}

}  // namespace sandkeep::egress
