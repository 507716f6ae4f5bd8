#include "sandkeep/transport/service.hpp"

#include "sandkeep/accounts/unix_users.hpp"
#include "sandkeep/base/installation.hpp"
#include "sandkeep/tools/jobs.hpp"
#include "sandkeep/tools/routing.hpp"
#include "sandkeep/tools/toolbox.hpp"
#include "sandkeep/transport/membership.hpp"
#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

constexpr const char* operation_service = "operation";

/// One connection to the daemon's socket.
struct Peer {
  accounts::Directory& directory;
  accounts::Identity caller;
  std::function<void()> on_stopped;
  /// The last deed that went well, whose further pieces need no entry.
  std::string last_deed;
  /// Tells a member's account from a later one of the same name.
  std::optional<Timestamp> enrolled_at;
};

accounts::Action action_of(const std::string& name, const Operation& operation, const Json& body) {
  const char* tool = operation.tool == nullptr ? "" : operation.tool;
  return {.name = name,
          .tool = name == "run" && body.at("language") == "bash" ? "bash" : tool,
          .sandbox = body.value("id", ""),
          .subject = body.value("subject", body.value("path", ""))};
}

/// Runs an operation if the caller may, and records how that went.
Task<Frame> serve_operation(Peer& peer, const Operation& operation, Request request) {
  const accounts::Action& action = request.action;
  try {
    peer.directory.require(peer.caller, action.tool);
    if (operation.tool == nullptr && request.account != local_account()) {
      fail(ErrorCode::denied, "Only the operator, {}, may do that.", local_account());
    }
    co_await request.registry.await_files(request.account, action.sandbox);
    Frame reply = co_await operation.serve(request);
    const std::string deed = fmt::format("{} {} {}", action.name, action.sandbox, action.subject);
    if (std::exchange(peer.last_deed, deed) != deed || !operation.in_pieces) {
      peer.directory.audit(peer.caller, action, request.outcome);
    }
    co_return reply;
  } catch (const std::exception& failure) {
    peer.directory.audit(peer.caller, action, accounts::outcome_of(failure));
    throw;
  }
}

Task<Frame> serve_here(std::shared_ptr<Peer> peer, std::string name, Frame frame,
                       std::shared_ptr<rpc::Exchange> exchange) {
  accounts::Directory& directory = peer->directory;
  Json& body = frame.body;
  // These two do their own checking and recording, as over HTTP.
  if (name == "tool") {
    co_return Frame{co_await tools::call_tool(directory, peer->caller, body.at("name"),
                                              std::move(body.at("arguments")), exchange)};
  }
  if (name == "mcp") {
    mcp::Job job{body.at("method"), std::move(body.at("params")), body.at("accepts_task")};
    co_return Frame{co_await tools::route_job(directory, peer->caller, std::move(job), exchange)};
  }
  const Operation* operation = find_operation(name);
  if (operation == nullptr) {
    fail(ErrorCode::invalid, "the running daemon is older and cannot {}; `sandkeep stop` renews it",
         name);
  }
  accounts::Action action = action_of(name, *operation, body);
  co_return co_await serve_operation(
      *peer, *operation,
      {directory, directory.registry(), peer->caller.account, peer->on_stopped, std::move(frame),
       exchange, std::move(action)});
}

/// Serves a request at the replica where it belongs. What is known of the connection goes along.
Task<Frame> serve_peer(std::shared_ptr<Peer> peer, std::string name, Frame frame,
                       std::shared_ptr<rpc::Exchange> exchange) {
  cluster::Peers& replicas = peer->directory.peers();
  co_await peer->directory.ledger().first_round();
  if (peer->enrolled_at &&
      peer->directory.roster().enrol(peer->caller.account).created_at != *peer->enrolled_at) {
    fail(ErrorCode::denied, "This connection's account has been replaced by a new one.");
  }
  const cluster::Ordinal replica =
      replica_for_operation(replicas, peer->caller.account, name, frame.body);
  if (replica == replicas.self()) {
    co_return co_await serve_here(peer, std::move(name), std::move(frame), exchange);
  }
  frame.body = {{"name", name},
                {"caller", peer->caller},
                {"last_deed", peer->last_deed},
                {"body", std::move(frame.body)}};
  Frame reply = co_await replicas.call(replica, operation_service, std::move(frame), exchange);
  peer->last_deed = reply.body.at("last_deed");
  co_return Frame{std::move(reply.body.at("body")), std::move(reply.payload)};
}

Task<Frame> serve_replica(accounts::Directory& directory, Frame request,
                          cluster::Exchange exchange) {
  co_await directory.ledger().first_round();
  Json& passed = request.body;
  const auto peer =
      std::make_shared<Peer>(Peer{directory, passed.at("caller"), [] {}, passed.at("last_deed")});
  Frame reply =
      co_await serve_here(peer, passed.at("name"),
                          {std::move(passed.at("body")), std::move(request.payload)}, exchange);
  reply.body = {{"last_deed", peer->last_deed}, {"body", std::move(reply.body)}};
  co_return reply;
}

}  // namespace

void offer_operations(accounts::Directory& directory) {
  directory.peers().offer(operation_service, std::bind_front(serve_replica, std::ref(directory)));
}

Task<rpc::Handler> make_service(accounts::Directory& directory, uid_t user,
                                std::function<void()> on_stopped) {
  try {
    // The socket's mode has already kept out all but the group.
    if (user != ::geteuid() && directory.config()->accounts.socket_group.empty()) {
      fail(ErrorCode::denied, "This daemon is for its own user alone.");
    }
    accounts::Identity caller{co_await accounts::account_of_unix_user(user), accounts::via_socket};
    const auto peer =
        std::make_shared<Peer>(Peer{directory, std::move(caller), std::move(on_stopped)});
    if (user != ::geteuid()) {
      const std::string& name = peer->caller.account;
      const std::optional<accounts::Account> known = directory.roster().find(name);
      peer->enrolled_at = known ? known->created_at : directory.roster().enrol(name).created_at;
    }
    co_return std::bind_front(serve_peer, peer);
  } catch (const Error& refusal) {
    co_return [refusal](auto&&...) -> Task<Frame> { throw refusal; };
  }
}

}  // namespace sandkeep::transport
