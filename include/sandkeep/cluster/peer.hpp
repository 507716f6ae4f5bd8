#pragma once

#include <map>

#include "sandkeep/cluster/hop.hpp"

namespace sandkeep::cluster {

using Log = std::function<void(std::string_view)>;

/// The way to one other replica: a connection that is kept open, and that all calls share.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(Ordinal ordinal, Log log) : ordinal_(ordinal), log_(std::move(log)) {}

  /// For the next connection.
  void configure(const config::Cluster& settings);
  /// Keeps the connection up and `load` fresh, until `retire`.
  static Task<> watch(std::shared_ptr<Peer> self);
  void retire() { retired_ = true; }

  /// Not open while there is no connection.
  [[nodiscard]] Load load() const { return connected() ? load_ : Load(); }

  /// Sends the call once at most. Throws `unavailable` if it was not sent, and `disconnected` if
  /// the connection broke afterwards. Progress goes to `exchange`, and cancellation comes from it.
  Task<Frame> call(std::string service, Frame request, Exchange exchange, Deadline deadline);
  /// Tells the replica of callers that have left, unless a later call has.
  void report_abandoned();

 private:
  [[nodiscard]] bool connected() const { return client_ && client_->connected(); }
  /// Why there is no connection; empty if there is one.
  Task<std::string> connect();
  static Task<std::string> dial(std::shared_ptr<Peer> self);
  Task<> feel_pulse();
  std::vector<std::uint64_t> take_abandoned();

  Ordinal ordinal_;
  Log log_;
  egress::Endpoint address_;
  config::SecretSource key_;
  std::shared_ptr<rpc::Client> client_;
  std::optional<Pending<std::string>> dialling_;
  /// The last attempt was met with silence, so callers do not wait for the next.
  bool silent_ = false;
  bool retired_ = false;
  Load load_;
  /// The calls whose callers the replica believes to be there, by ticket.
  std::map<std::uint64_t, Exchange> attended_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace sandkeep::cluster
