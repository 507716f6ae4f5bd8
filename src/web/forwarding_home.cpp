// A forwarded request, at its sandbox's home.

#include "sandkeep/base/percent.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/web/forwarding.hpp"

namespace sandkeep::web {
namespace {

/// For a visit whose replica has died. It outlasts the slowest piece of a download.
constexpr std::chrono::minutes longest_pause_of_visit{10};
/// Added to `client_timeout`, which the other replica enforces.
constexpr std::chrono::seconds margin_for_piece{10};

/// Stands in for the client. Its limits are kept by the replica that has the real one.
class Visitor final : public Client {
 public:
  Visitor(const Json& head, Duration patience)
      : request_{.client = *this,
                 .method = head.at("method"),
                 .path = percent_decode(head.at("path").get<std::string>()),
                 .peer = head.at("peer"),
                 .base_url = head.at("base_url")},
        patience_(patience) {
    for (const auto& [name, value] : head.at("query").items()) {
      request_.query[percent_decode(name)] = percent_decode(value.get<std::string>());
    }
    for (const Json& field : head.at("headers")) request_.headers.add(field.at(0), field.at(1));
  }

  static Task<> serve(std::shared_ptr<Visitor> self, const Router& router) {
    try {
      self->response_ = co_await router.dispatch(self->request_);
    } catch (const std::exception&) {
      self->failure_ = std::current_exception();
    }
    self->changed_.notify_all();
  }

  /// Waits for the handler to want a piece or to end, and says which.
  Task<Frame> next_turn() {
    co_await changed_.wait([this] { return limit_ || served(); });
    heard_at_ = Deadline::clock::now();
    if (failure_) std::rethrow_exception(failure_);
    Frame turn;
    if (!account_.empty()) turn.body["account"] = account_;
    if (limit_) {
      turn.body["limit"] = *limit_;
      co_return turn;
    }
    turn.body.update({{"status", response_->status}, {"headers", response_->headers.fields()}});
    if (const auto* const download = std::get_if<Download>(&response_->body)) {
      turn.body["size"] = download->size;
    } else {
      turn.payload = std::move(std::get<std::string>(response_->body));
    }
    co_return turn;
  }

  void give(std::string piece) {
    limit_.reset();
    piece_ = std::move(piece);
    changed_.notify_all();
  }

  Task<std::string> read_download(std::uint64_t offset, std::size_t wanted) {
    heard_at_ = Deadline::clock::now();
    return std::get<Download>(response_.value().body).read(offset, wanted);
  }

  /// Returns once the handler has ended.
  Task<> end() {
    ended_ = true;
    changed_.notify_all();
    co_await changed_.wait([this] { return served(); });
  }

  Task<> until_ended_or_forgotten() {
    while (!ended_ && Deadline::clock::now() < heard_at_ + longest_pause_of_visit) {
      co_await changed_.wait([this] { return ended_; }, heard_at_ + longest_pause_of_visit);
    }
  }

  Task<std::string> read_piece(std::uint64_t limit) override {
    limit_ = limit;
    changed_.notify_all();
    co_await changed_.wait([this] { return piece_ || ended_; }, deadline_in(patience_));
    limit_.reset();
    if (!piece_) fail(ErrorCode::disconnected, "the request was cut short");
    co_return std::exchange(piece_, std::nullopt).value();
  }
  Task<std::string> read_body(std::uint64_t limit) override {
    for (std::string body;;) {
      const std::string piece = co_await read_piece(limit);
      if (piece.empty()) co_return body;
      body += piece;
    }
  }
  void admit(const std::string& account) override { account_ = account; }
  void hold(std::uint64_t /*bytes*/) override {}
  bool gone() override { return ended_; }

 private:
  [[nodiscard]] bool served() const { return response_ || failure_; }

  Request request_;
  Duration patience_;
  std::string account_;
  /// Set while the handler waits for a piece.
  std::optional<std::uint64_t> limit_;
  std::optional<std::string> piece_;
  std::optional<Response> response_;
  std::exception_ptr failure_;
  bool ended_ = false;
  Deadline heard_at_ = Deadline::clock::now();
  Condition changed_;
};

/// Those with a body still to come, or a download still to go.
class Visitors {
 public:
  explicit Visitors(Site& site) : site_(site) {}

  Task<Frame> begin(Frame head, cluster::Exchange /*exchange*/) {
    const auto visitor = std::make_shared<Visitor>(
        head.body, site_.config.current()->serving.client_timeout + margin_for_piece);
    start(Visitor::serve(visitor, site_.router));
    Frame turn = co_await visitor->next_turn();
    if (turn.body.contains("limit") || turn.body.contains("size")) {
      // Random, so that a restart cannot give one client's name for a visit to another's.
      const std::string name = turn.body["visit"] = random_token(16);
      visitors_[name] = visitor;
      start(let_go_in_time(name, visitor));
    }
    co_return turn;
  }

  Task<Frame> take_piece(Frame piece, cluster::Exchange /*exchange*/) {
    const std::shared_ptr<Visitor> visitor = named_in(piece);
    visitor->give(std::move(piece.payload));
    co_return co_await visitor->next_turn();
  }

  Task<Frame> read(Frame request, cluster::Exchange /*exchange*/) {
    const std::shared_ptr<Visitor> visitor = named_in(request);
    co_return Frame{.payload = co_await visitor->read_download(request.body.at("offset"),
                                                               request.body.at("wanted"))};
  }

  Task<Frame> end(Frame request, cluster::Exchange /*exchange*/) {
    const std::shared_ptr<Visitor> visitor = named_in(request);
    co_await visitor->end();
    co_return Frame{};
  }

 private:
  [[nodiscard]] std::shared_ptr<Visitor> named_in(const Frame& request) const {
    const auto found = visitors_.find(request.body.at("visit"));
    if (found != visitors_.end()) return found->second;
    fail(ErrorCode::unavailable, "the sandbox's replica restarted during the transfer; try again");
  }

  Task<> let_go_in_time(std::string name, std::shared_ptr<Visitor> visitor) {
    co_await visitor->until_ended_or_forgotten();
    visitors_.erase(name);
  }

  Site& site_;
  std::map<std::string, std::shared_ptr<Visitor>> visitors_;
};

}  // namespace

void offer_routes(cluster::Peers& peers, Site& site) {
  const auto visitors = std::make_shared<Visitors>(site);
  peers.offer(visit_service, std::bind_front(&Visitors::begin, visitors));
  peers.offer_sequel(visit_piece_service, std::bind_front(&Visitors::take_piece, visitors));
  peers.offer_sequel(visit_read_service, std::bind_front(&Visitors::read, visitors));
  peers.offer_sequel(visit_end_service, std::bind_front(&Visitors::end, visitors));
}

}  // namespace sandkeep::web
