#pragma once

#include <map>
#include <set>

#include "sandkeep/cluster/hop.hpp"

namespace sandkeep::cluster {

/// Work that any replica may ask of this one.
using Service = std::function<Task<Frame>(Frame request, Exchange)>;

/// One connection's calls, by ticket.
using Tickets = std::map<std::uint64_t, Exchange>;

/// This replica's end of the hops that others make. It lasts as long as the process.
class Reception {
 public:
  explicit Reception(Ordinal self) : self_(self) {}

  void offer(const std::string& name, Service service) { services_[name] = std::move(service); }
  /// For a service that only finishes what an earlier call began. It is served even after `close`.
  void offer_sequel(const std::string& name, Service service) {
    offer(name, std::move(service));
    sequels_.insert(name);
  }
  [[nodiscard]] const Service& service(const std::string& name) const;

  /// Starts to accept connections. Throws if the port or the key cannot be had.
  void open(const config::Cluster& settings, std::function<Load()> load);
  /// Refuses further calls.
  void close();
  /// Also drops every connection, so that the others look this replica's address up anew.
  void hang_up();
  Task<> await_open_calls(Deadline deadline);
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Task<> attend(Fd socket, config::SecretSource key);
  Task<Frame> answer(std::shared_ptr<Tickets> tickets, std::string name, Frame frame,
                     Exchange exchange);

  Ordinal self_;
  std::map<std::string, Service> services_;
  std::set<std::string> sequels_;
  std::set<std::shared_ptr<FrameStream>> streams_;
  std::function<Load()> load_;
  std::size_t handshakes_ = 0;
  std::size_t open_calls_ = 0;
  bool closed_ = false;
  bool hung_up_ = false;
  Condition closing_;
  Condition call_ended_;
};

}  // namespace sandkeep::cluster
