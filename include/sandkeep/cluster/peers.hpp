#pragma once

#include "sandkeep/cluster/answers.hpp"
#include "sandkeep/cluster/peer.hpp"
#include "sandkeep/cluster/reception.hpp"
#include "sandkeep/config/config_file.hpp"

namespace sandkeep::cluster {

/// How long a list waits for a replica's part.
inline constexpr Duration list_patience{3000};

/// The replicas of the service, as one of them sees them. A single machine is the only replica of
/// its service: it opens no socket, and asking it is a plain call. It lasts as long as the process.
class Peers {
 public:
  explicit Peers(config::ConfigFile& config);

  [[nodiscard]] bool enabled() const { return settings_.enabled(); }
  [[nodiscard]] Ordinal self() const { return settings_.replica; }
  [[nodiscard]] const config::Cluster& settings() const { return settings_; }
  /// This one too.
  [[nodiscard]] std::set<Ordinal> ordinals() const;

  /// Where the subject of `id` lives. For what is no ID that is here, where it is as unknown as
  /// anywhere.
  [[nodiscard]] Ordinal home_of(std::string_view id, const IdForm& form = sandbox_ids) const;
  [[nodiscard]] bool is_here(std::string_view sandbox_id) const {
    return home_of(sandbox_id) == self();
  }

  /// A home for a new sandbox: those with the most room take turns. Throws if none is open.
  Ordinal place();
  /// The same, but `preferred` if that is open.
  Ordinal place_near(Ordinal preferred);
  /// The same open replica for the same `key`, whoever asks.
  Ordinal place_by(std::string_view key);
  /// As last heard.
  [[nodiscard]] Load load_of(Ordinal replica) const;

  void offer(const std::string& name, Service service) {
    reception_.offer(name, std::move(service));
  }
  void offer_sequel(const std::string& name, Service service) {
    reception_.offer_sequel(name, std::move(service));
  }
  /// For a service that needs no more than the request's body.
  void offer_answer(const std::string& name, std::function<Json(const Json&)> answer);
  void offer_task(const std::string& name, std::function<Task<Json>(Json)> task);
  /// Opens this replica to the others, and connects to them. `room` is as in Load.
  void join(std::function<double()> room, Log log);
  // For a daemon that is about to exit. To the others it can no longer be reached.
  void refuse_calls() { reception_.close(); }
  Task<> await_open_calls(Deadline deadline) { return reception_.await_open_calls(deadline); }
  /// For a daemon whose number has passed to another.
  void give_way() { reception_.hang_up(); }

  /// See `Peer::call`.
  Task<Frame> call(Ordinal replica, std::string service, Frame request, Exchange exchange = {},
                   Deadline deadline = never);
  /// The same, with bodies alone.
  Task<Json> ask(Ordinal replica, std::string service, Json request, Deadline deadline = never);
  /// Asks side by side. Only this replica's own failure is thrown.
  Task<Answers> ask_all(std::string service, Json request, Deadline deadline);
  Task<Answers> ask_all(std::string service, Json request);
  Task<Answers> ask_others(std::string service, Json request);

 private:
  Task<Answers> ask_each(std::set<Ordinal> replicas, std::string service, Json request,
                         Deadline deadline);
  std::map<Ordinal, double> open_replicas();
  void follow_configuration();
  Task<> keep_up();

  config::ConfigFile& config_;
  config::Cluster settings_;
  Reception reception_{self()};
  std::map<Ordinal, std::shared_ptr<Peer>> others_;
  std::function<double()> room_;
  Log log_;
  Ordinal last_placed_ = self();
};

}  // namespace sandkeep::cluster
