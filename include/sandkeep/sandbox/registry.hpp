#pragma once

#include <map>
#include <memory>

#include "sandkeep/sandbox/allowance.hpp"
#include "sandkeep/sandbox/origin.hpp"
#include "sandkeep/sandbox/sandbox.hpp"
#include "sandkeep/sandbox/spares.hpp"
#include "sandkeep/sandbox/trial.hpp"

namespace sandkeep::sandbox {

/// All of a daemon's sandboxes. Only those that are awake or in use are in memory.
class Registry {
 public:
  Registry(config::ConfigFile& config, Records& records, const container::Runtime& runtime,
           cluster::Peers& peers);

  Host& host() { return host_; }

  /// Adopts what an earlier daemon left, then looks after every sandbox for ever.
  Task<> keep_house();

  /// Takes a spare if one fits, and otherwise starts nothing. The ID is on disk when this returns.
  Task<std::shared_ptr<Sandbox>> create(std::string account, Wishes wishes);
  /// A sandbox for `Sandbox::copy_from` to fill.
  Task<std::shared_ptr<Sandbox>> begin_fork(std::shared_ptr<Sandbox> parent, Wishes wishes);
  /// Brings back an ended or expired sandbox, if its account may have one more.
  Task<> restore(std::shared_ptr<Sandbox> sandbox);
  /// In any phase. Another account's ID looks like an unknown one.
  std::shared_ptr<Sandbox> find(const std::string& account, std::string_view id);
  /// Waits for a restored sandbox's files, without which `find` throws `unavailable`.
  Task<> await_files(std::string account, std::string id, Deadline deadline = never);
  /// Null unless the sandbox is in memory.
  [[nodiscard]] std::shared_ptr<Sandbox> loaded(const std::string& id) const;
  [[nodiscard]] std::vector<std::shared_ptr<Sandbox>> all_loaded() const;

  /// Gives all of one account's sandboxes to another.
  void transfer(const std::string& from, const std::string& to);

  /// The share of the memory or of the disk that is free, whichever is less.
  [[nodiscard]] double room() const;
  /// The last trial's result, unless there is none or it is wanted `afresh`.
  Task<Trial> trial(bool afresh);

  /// Interrupts and hibernates every sandbox, and from then on lets none start. Returns
  /// `sandboxes`, with each one's Slumber or `error` by ID, and `stopped`: false if one had to stay
  /// awake, in which case the daemon goes on.
  Task<Json> shut_down(Force force);
  /// For a daemon that is about to exit.
  Task<> drop_spares();

 private:
  std::shared_ptr<Sandbox> load(const std::string& id);
  std::shared_ptr<Sandbox> add(SandboxRecord record);
  void keep_spare(const Details& details, const guest::NamedValues& secrets);
  Task<> tidy_up();
  Task<bool> remove_strays(std::vector<std::string> containers, std::vector<std::string> homes);
  Task<> remove_stray(std::string id);
  void tend_all();
  Task<bool> free_memory(std::uint64_t wanted);
  Task<> make_room(std::uint64_t bytes);
  Task<bool> can_checkpoint();
  [[nodiscard]] std::uint64_t memory_claimed() const;
  [[nodiscard]] bool has_room(std::uint64_t bytes) const;

  Host host_;
  Spares spares_{host_};
  std::map<std::string, std::shared_ptr<Sandbox>> sandboxes_;
  std::optional<Pending<Trial>> trial_;
  std::optional<Pending<bool>> shedding_;
  Turnstile shedding_turns_;
  Allowance allowance_{host_};
  std::optional<Pending<bool>> strays_removed_;
  bool shutting_down_ = false;
};

}  // namespace sandkeep::sandbox
