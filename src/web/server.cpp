#include "sandkeep/web/server.hpp"

#include "sandkeep/base/rpc.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::web {
namespace {

/// Longer than proxies keep an idle connection, so that they are the ones to close it.
constexpr std::chrono::seconds idle_timeout{120};
constexpr std::size_t first_read_bytes = 8 * kib;

}  // namespace

Server::Server(Site& site, Listener listener)
    : site_(site), certificate_(std::move(listener.certificate)) {
  start(rpc::accept_each(std::move(listener.socket), std::bind_front(&Server::accept, this)));
  start(enforce_deadlines());
}

void Server::accept(Fd socket) try {
  if (connections_.size() >= site_.max_connections) evict_one();
  const std::shared_ptr<Connection> connection(
      new Connection{.wire = Wire(std::move(socket), certificate_ ? &*certificate_ : nullptr)});
  connections_.insert(connection);
  site_.connections = connections_.size();
  start(attend(connection));
} catch (const std::exception& error) {
  sandbox::log_warning(fmt::format("cannot accept a connection: {}", error.what()));
}

/// Drops the connection that has gone longest without an account's request, so that idle and slow
/// clients cannot keep others out.
void Server::evict_one() {
  const auto oldest = std::ranges::min_element(connections_, {}, [](const auto& connection) {
    const bool at_work = connection->transaction && connection->transaction->admitted();
    return at_work ? never : connection->waiting_since;
  });
  (*oldest)->wire.close();
  connections_.erase(oldest);
}

Task<> Server::attend(std::shared_ptr<Connection> connection) {
  if (const auto failure = co_await failure_of(converse(*connection))) {
    sandbox::log_warning("a response was cut short: " + *failure);
  }
  connections_.erase(connection);
  site_.connections = connections_.size();
}

Task<> Server::converse(Connection& connection) {
  Wire& wire = connection.wire;
  Deadline deadline = deadline_in(site_.config.current()->serving.client_timeout);
  if (!co_await wire.shake_hands(deadline)) co_return;
  std::string inbox;
  for (bool open = true; open; deadline = deadline_in(idle_timeout)) {
    if (inbox.empty() && !co_await wire.read(inbox, first_read_bytes, deadline)) co_return;
    open = co_await connection.transaction.emplace(site_, wire, inbox).run();
    if (connection.transaction->admitted()) connection.waiting_since = Deadline::clock::now();
    connection.transaction.reset();
    if (inbox.capacity() > max_head_bytes) inbox.shrink_to_fit();
  }
  co_await wire.hang_up();
}

Task<> Server::enforce_deadlines() {
  for (;;) {
    co_await sleep_for(Duration(250));
    const Deadline now = Deadline::clock::now();
    for (const auto& connection : connections_) connection->wire.enforce_deadline(now);
  }
}

Task<> Server::stop(Deadline deadline) {
  site_.stopping = true;
  while (site_.open_requests.used() > 0 && Deadline::clock::now() < deadline) {
    co_await sleep_for(Duration(10));
  }
}

}  // namespace sandkeep::web
