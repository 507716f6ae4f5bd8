#include "sandkeep/cluster/peers.hpp"

namespace sandkeep::cluster {
namespace {

Task<Frame> serve_answer(const std::function<Json(const Json&)>& answer, Frame request,
                         Exchange /*exchange*/) {
  co_return Frame{answer(request.body)};
}

Task<Frame> serve_task(const std::function<Task<Json>(Json)>& task, Frame request,
                       Exchange /*exchange*/) {
  co_return Frame{co_await task(std::move(request.body))};
}

}  // namespace

Peers::Peers(config::ConfigFile& config) : config_(config), settings_(config.current()->cluster) {}

std::set<Ordinal> Peers::ordinals() const {
  std::set<Ordinal> all{self()};
  for (Ordinal each = 0; each < settings_.replicas.size(); ++each) all.insert(each);
  return all;
}

Ordinal Peers::home_of(std::string_view id, const IdForm& form) const {
  return enabled() ? form.home_of(id).value_or(self()) : self();
}

void Peers::offer_answer(const std::string& name, std::function<Json(const Json&)> answer) {
  offer(name, std::bind_front(serve_answer, std::move(answer)));
}

void Peers::offer_task(const std::string& name, std::function<Task<Json>(Json)> task) {
  offer(name, std::bind_front(serve_task, std::move(task)));
}

void Peers::join(std::function<double()> room, Log log) {
  if (!enabled()) return;
  room_ = std::move(room);
  log_ = std::move(log);
  reception_.open(settings_, [this] { return load_of(self()); });
  log_(fmt::format("replica {}, listening for the others on {}", self(), settings_.listen.text()));
  follow_configuration();
  start(keep_up());
}

Task<> Peers::keep_up() {
  for (;;) {
    co_await sleep_for(Duration(200));
    follow_configuration();
    for (const auto& [ordinal, peer] : others_) peer->report_abandoned();
  }
}

void Peers::follow_configuration() {
  settings_ = config_.current()->cluster;
  while (!others_.empty() && others_.rbegin()->first >= settings_.replicas.size()) {
    others_.extract(others_.rbegin()->first).mapped()->retire();
  }
  for (const Ordinal ordinal : ordinals()) {
    if (ordinal == self()) continue;
    std::shared_ptr<Peer>& peer = others_[ordinal];
    const bool known = peer != nullptr;
    if (!known) peer = std::make_shared<Peer>(ordinal, log_);
    peer->configure(settings_);
    if (!known) start(Peer::watch(peer));
  }
}

Task<Frame> Peers::call(Ordinal replica, std::string service, Frame request, Exchange exchange,
                        Deadline deadline) {
  if (replica == self()) {
    if (!exchange) exchange = std::make_shared<rpc::Exchange>();
    co_return co_await reception_.service(service)(std::move(request), std::move(exchange));
  }
  if (!others_.contains(replica)) follow_configuration();
  if (!others_.contains(replica)) {
    fail(ErrorCode::unavailable,
         "This ID belongs to replica {}, which cannot be reached: this server does not list it. "
         "Check the ID for typos. If it is right, try again shortly, and then ask the operator.",
         replica);
  }
  co_return co_await others_.at(replica)->call(std::move(service), std::move(request),
                                               std::move(exchange), deadline);
}

Task<Json> Peers::ask(Ordinal replica, std::string service, Json request, Deadline deadline) {
  Frame reply = co_await call(replica, std::move(service), {std::move(request)}, {}, deadline);
  co_return std::move(reply.body);
}

Task<Answers> Peers::ask_all(std::string service, Json request, Deadline deadline) {
  return ask_each(ordinals(), std::move(service), std::move(request), deadline);
}

Task<Answers> Peers::ask_all(std::string service, Json request) {
  return ask_all(std::move(service), std::move(request), deadline_in(list_patience));
}

Task<Answers> Peers::ask_others(std::string service, Json request) {
  std::set<Ordinal> others = ordinals();
  others.erase(self());
  return ask_each(std::move(others), std::move(service), std::move(request),
                  deadline_in(list_patience));
}

Task<Answers> Peers::ask_each(std::set<Ordinal> replicas, std::string service, Json request,
                              Deadline deadline) {
  std::map<Ordinal, Pending<Json>> calls;
  for (const Ordinal replica : replicas) {
    if (replica != self()) calls.emplace(replica, ask(replica, service, request, deadline));
  }
  Answers answers;
  if (replicas.contains(self())) answers.given[self()] = co_await ask(self(), service, request);
  for (const auto& [replica, pending] : calls) {
    co_await pending.wait();
    try {
      answers.given.emplace(replica, pending.value());
    } catch (const Error& error) {
      answers.missing[replica] = error.what();
    }
  }
  co_return answers;
}

}  // namespace sandkeep::cluster
