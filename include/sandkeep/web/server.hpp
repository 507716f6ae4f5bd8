#pragma once

#include <set>

#include "sandkeep/web/listener.hpp"
#include "sandkeep/web/transaction.hpp"

namespace sandkeep::web {

/// Serves a site's routes over HTTP/1.1. It lasts as long as the process.
class Server {
 public:
  /// Starts to accept connections.
  Server(Site& site, Listener listener);

  /// Refuses new requests, and waits for the open ones until `deadline`.
  Task<> stop(Deadline deadline);

 private:
  struct Connection {
    Wire wire;
    Deadline waiting_since = Deadline::clock::now();
    std::optional<Transaction> transaction;
  };

  void accept(Fd socket);
  void evict_one();
  Task<> attend(std::shared_ptr<Connection> connection);
  Task<> converse(Connection& connection);
  Task<> enforce_deadlines();

  Site& site_;
  std::optional<Certificate> certificate_;
  std::set<std::shared_ptr<Connection>> connections_;
};

}  // namespace sandkeep::web
