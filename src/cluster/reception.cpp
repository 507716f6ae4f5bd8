#include "sandkeep/cluster/reception.hpp"

#include "sandkeep/cluster/tunnel.hpp"

namespace sandkeep::cluster {
namespace {

/// Connections that have not yet shown the key.
constexpr std::size_t max_handshakes = 2 * config::max_replicas;
/// A client may hang up on a call first, and cancel it a moment later.
constexpr Duration late_cancellation{5000};

void note_news_of_callers(Tickets& tickets, const Json& body) {
  for (const std::uint64_t ticket : body.value("abandoned", Json::array())) {
    if (tickets.contains(ticket)) tickets[ticket]->abandoned = true;
  }
  for (const std::uint64_t ticket : body.value("cancelled", Json::array())) {
    if (!tickets.contains(ticket)) continue;
    const Exchange exchange = tickets[ticket];
    exchange->cancelled = true;
    if (exchange->on_cancel) exchange->on_cancel();
  }
}

Task<> forget_ticket(std::shared_ptr<Tickets> tickets, std::uint64_t ticket, bool abandoned) {
  if (abandoned) co_await sleep_for(late_cancellation);
  tickets->erase(ticket);
}

}  // namespace

const Service& Reception::service(const std::string& name) const {
  if (const auto found = services_.find(name); found != services_.end()) return found->second;
  fail_to_reach(self_, "it is starting, or runs an older release");
}

void Reception::open(const config::Cluster& settings, std::function<Load()> load) {
  key_for(self_, settings.key);
  load_ = std::move(load);
  start(rpc::accept_each(listen_for_peers(settings.listen), [this, key = settings.key](Fd socket) {
    start(attend(std::move(socket), key));
  }));
}

Task<> Reception::attend(Fd socket, config::SecretSource key) {
  if (hung_up_ || handshakes_ >= max_handshakes) co_return;
  ++handshakes_;
  std::shared_ptr<void> counted(nullptr, [this](void*) { --handshakes_; });
  Fd plain = co_await admit_peer(std::move(socket), key_for(self_, key));
  counted.reset();
  if (!plain || hung_up_) co_return;
  const auto stream = std::make_shared<FrameStream>(std::move(plain), hop_limits);
  streams_.insert(stream);
  co_await rpc::serve(stream,
                      std::bind_front(&Reception::answer, this, std::make_shared<Tickets>()));
  streams_.erase(stream);
}

Task<Frame> Reception::answer(std::shared_ptr<Tickets> tickets, std::string name, Frame frame,
                              Exchange exchange) {
  const auto ticket = frame.body.value("ticket", std::uint64_t{0});
  if (ticket != 0 && !closed_) tickets->emplace(ticket, exchange);
  note_news_of_callers(*tickets, frame.body);
  Frame request{std::move(frame.body.at("request")), std::move(frame.payload)};
  if (name == pulse_service && request.body.value("wait", false)) {
    co_await closing_.wait([this] { return closed_; }, deadline_in(pulse_interval));
  }
  if (closed_ && !sequels_.contains(name)) fail_to_reach(self_, "it is stopping");
  if (name == pulse_service) co_return Frame{load_()};

  ++open_calls_;
  const std::shared_ptr<void> counted(nullptr, [&](void*) {
    start(forget_ticket(tickets, ticket, exchange->abandoned));
    --open_calls_;
    call_ended_.notify_all();
  });
  co_return co_await service(name)(std::move(request), exchange);
}

void Reception::close() {
  closed_ = true;
  closing_.notify_all();
}

void Reception::hang_up() {
  close();
  hung_up_ = true;
  for (const std::shared_ptr<FrameStream>& stream : streams_) stream->close();
}

Task<> Reception::await_open_calls(Deadline deadline) {
  co_await call_ended_.wait([this] { return open_calls_ == 0; }, deadline);
}

}  // namespace sandkeep::cluster
