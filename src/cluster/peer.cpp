#include "sandkeep/cluster/peer.hpp"

#include <algorithm>

#include "sandkeep/cluster/tunnel.hpp"

namespace sandkeep::cluster {
namespace {

constexpr Duration redial_pause{500};
constexpr const char* no_answer = "it does not answer";
/// What a request may nest, so that it can still be parsed inside its wrappings.
constexpr std::size_t max_request_depth = max_json_depth - 3;

bool nests_within(const Json& value, std::size_t levels) {
  if (!value.is_structured()) return true;
  return levels > 0 && std::ranges::all_of(
                           value, [&](const Json& each) { return nests_within(each, levels - 1); });
}

Task<> tell_of_callers(std::shared_ptr<rpc::Client> client, const char* news,
                       std::vector<std::uint64_t> tickets) {
  const Json body = {{"request", Json::object()}, {news, tickets}};
  try {
    co_await client->call(pulse_service, {body});
  } catch (const Error&) {
    co_return;  // A closed connection abandons all of its calls.
  }
}

}  // namespace

void Peer::configure(const config::Cluster& settings) {
  address_ = settings.replicas.at(ordinal_);
  key_ = settings.key;
}

Task<> Peer::watch(std::shared_ptr<Peer> self) {
  for (std::optional<std::string> logged; !self->retired_;) {
    const std::string problem = co_await self->connect();
    if (std::exchange(logged, problem) != problem) {
      self->log_(fmt::format("replica {} at {} {}{}", self->ordinal_, self->address_.text(),
                             problem.empty() ? "is connected" : "cannot be reached: ", problem));
    }
    if (problem.empty()) co_await failure_of(self->feel_pulse());
    self->load_ = {};
    co_await sleep_for(redial_pause);
  }
  if (self->client_) self->client_->close();
}

Task<> Peer::feel_pulse() {
  for (bool wait = false; !retired_; wait = true) {
    const Json request = {{"wait", wait}};
    load_ = (co_await call(pulse_service, {request}, nullptr, never)).body;
  }
}

Task<std::string> Peer::connect() {
  silent_ &= !connected();
  if (connected()) co_return "";
  if (!dialling_ || dialling_->done()) dialling_.emplace(dial(shared_from_this()));
  const Pending<std::string> dialling = *dialling_;
  // A little less than the dial's own patience, which does not cover the name servers.
  const bool ended = co_await dialling.wait(deadline_in(dial_patience * 9 / 10));
  silent_ = !ended;
  co_return ended ? dialling.value() : no_answer;
}

Task<std::string> Peer::dial(std::shared_ptr<Peer> self) {
  try {
    Fd socket = co_await dial_peer(self->address_, key_for(self->ordinal_, self->key_));
    self->client_ = rpc::Client::over(std::move(socket), hop_limits);
  } catch (const std::exception& error) {
    co_return error.what();
  }
  co_return "";
}

Task<Frame> Peer::call(std::string service, Frame request, Exchange exchange, Deadline deadline) {
  const auto self = shared_from_this();
  if (!nests_within(request.body, max_request_depth)) {
    fail(ErrorCode::invalid, "the request nests too deeply");
  }
  if (!connected()) {
    if (silent_) fail_to_reach(ordinal_, no_answer);
    const std::string problem = co_await connect();
    if (!problem.empty()) fail_to_reach(ordinal_, problem);
  }

  // First, since code that is sent again joins its first run only if that one's caller is gone.
  Json body = {{"abandoned", take_abandoned()}};
  body["request"] = std::move(request.body);
  const std::uint64_t ticket = ++last_ticket_;
  const std::shared_ptr<rpc::Client> client = client_;
  rpc::Observer observer;
  if (exchange) {
    body["ticket"] = ticket;
    attended_[ticket] = exchange;
    observer.on_report = exchange->report;
    exchange->on_cancel = [client, ticket] {
      start(tell_of_callers(client, "cancelled", {ticket}));
    };
    if (exchange->cancelled) body["cancelled"].push_back(ticket);
  }
  const std::shared_ptr<void> forget(nullptr, [&](void*) { attended_.erase(ticket); });
  try {
    co_return co_await client->call(
        std::move(service), {std::move(body), std::move(request.payload)}, deadline, &observer);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disconnected || client->connected()) throw;
    fail(ErrorCode::disconnected,
         "The connection to replica {} broke during this request, which may or may not have taken "
         "effect. What that replica holds is not lost.",
         ordinal_);
  }
}

std::vector<std::uint64_t> Peer::take_abandoned() {
  std::vector<std::uint64_t> tickets;
  std::erase_if(attended_, [&](const auto& entry) {
    if (entry.second->abandoned) tickets.push_back(entry.first);
    return entry.second->abandoned;
  });
  return tickets;
}

void Peer::report_abandoned() {
  std::vector<std::uint64_t> tickets = take_abandoned();
  if (!tickets.empty()) start(tell_of_callers(client_, "abandoned", std::move(tickets)));
}

}  // namespace sandkeep::cluster
