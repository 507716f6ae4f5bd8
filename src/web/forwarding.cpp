// A forwarded request, at the replica that has its client.

#include "sandkeep/web/forwarding.hpp"

#include "sandkeep/base/percent.hpp"

namespace sandkeep::web {
namespace {

/// What the home keeps for one request. It is let go when this is.
class RemoteVisit {
 public:
  RemoteVisit(cluster::Peers& peers, cluster::Ordinal home, Json name)
      : peers_(peers), home_(home), name_(std::move(name)) {}
  RemoteVisit(const RemoteVisit&) = delete;
  RemoteVisit& operator=(const RemoteVisit&) = delete;
  ~RemoteVisit() { end(); }

  Task<Frame> call(const char* service, Json request, std::string payload = {}) {
    request["visit"] = name_;
    return peers_.call(home_, service, {std::move(request), std::move(payload)});
  }
  /// A home that cannot be reached ends it by itself.
  const Pending<Frame>& end() {
    if (!ending_) ending_.emplace(call(visit_end_service, Json::object()));
    return *ending_;
  }

 private:
  cluster::Peers& peers_;
  cluster::Ordinal home_;
  Json name_;
  std::optional<Pending<Frame>> ending_;
};

/// Escaped, since a file's name need not be UTF-8.
Json head_of(const Request& request) {
  Json query = Json::object();
  for (const auto& [name, value] : request.query)
    query[percent_encode(name)] = percent_encode(value);
  return {{"method", request.method}, {"path", percent_encode(request.path)},
          {"query", query},           {"headers", request.headers.fields()},
          {"peer", request.peer},     {"base_url", request.base_url}};
}

Task<std::string> read_remote(std::shared_ptr<RemoteVisit> visit, std::uint64_t offset,
                              std::size_t wanted) {
  Frame piece = co_await visit->call(visit_read_service, {{"offset", offset}, {"wanted", wanted}});
  co_return std::move(piece.payload);
}

/// Sends as much of the body as the home asks for.
Task<Response> complete_visit(std::shared_ptr<RemoteVisit> visit, Frame reply, Client& client) {
  if (reply.body.contains("account")) client.admit(reply.body["account"]);
  while (reply.body.contains("limit")) {
    std::string piece = co_await client.read_piece(reply.body["limit"]);
    reply = co_await visit->call(visit_piece_service, Json::object(), std::move(piece));
  }
  Response response{.status = reply.body.at("status"), .body = std::move(reply.payload)};
  for (const Json& field : reply.body.at("headers")) response.headers.add(field.at(0), field.at(1));
  if (reply.body.contains("size")) {
    response.body = Download{reply.body["size"], std::bind_front(read_remote, visit)};
  }
  co_return response;
}

}  // namespace

Task<Response> forward_request(cluster::Peers& peers, cluster::Ordinal home, Request& request) {
  Frame reply = co_await peers.call(home, visit_service, {head_of(request)});
  if (!reply.body.contains("visit")) {
    co_return co_await complete_visit(nullptr, std::move(reply), request.client);
  }
  const auto visit = std::make_shared<RemoteVisit>(peers, home, reply.body["visit"]);
  std::exception_ptr failure;
  try {
    co_return co_await complete_visit(visit, std::move(reply), request.client);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  // Before the client hears, so that an upload's link is good again when it does.
  co_await visit->end().wait();
  std::rethrow_exception(failure);
}

}  // namespace sandkeep::web
