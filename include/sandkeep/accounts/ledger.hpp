#pragma once

#include "sandkeep/accounts/roster.hpp"
#include "sandkeep/cluster/peers.hpp"

namespace sandkeep::accounts {

/// Keeps a copy of all accounts and tokens on every replica, so that none needs another to let a
/// caller in. Each asks the others for their changes every second.
///
/// A token is only ever made, used and revoked, so copies merge in any order and any replica may
/// change one. Only the keeper changes an account, whose version orders its copies. Link keys are
/// not copied, since a link is signed and checked at its sandbox's home.
class Ledger {
 public:
  /// Gives this replica's sandboxes of one account to another, durably.
  using Transfer = std::function<Task<>(std::string from, std::string to)>;

  Ledger(Store& store, Roster& roster, cluster::Peers& peers);

  /// Call it once the replica has joined the others.
  void begin(Transfer transfer);
  /// Waits until this replica has what it missed while it was down, from all that can be reached.
  Task<> first_round();
  /// Has the others copy this one's changes now. Returns a sentence on those that could not.
  Task<std::string> spread();
  /// Gives the account to `subject` unless it has one, and returns the one that it then has.
  Task<std::string> bind(std::string account, std::string subject);

 private:
  /// Another replica, and how far this one has copied from it.
  struct Source {
    Turnstile turns;
    Json cursor;
  };

  // In ledger_changes.cpp.
  void record_changes();
  Json changes_since(const Json& cursor);
  /// Whether anything was new.
  bool merge(const Json& changes, bool from_keeper);

  Task<Json> copy_from(cluster::Ordinal replica);
  Task<bool> copy_from_all();
  Task<> follow_renewals(Json rows);
  Task<> keep_copying();
  Task<Json> bind_here(Json request);

  Store& store_;
  Roster& roster_;
  cluster::Peers& peers_;
  Transfer transfer_;
  /// Changes are numbered anew by each daemon, and this tells one numbering from another.
  std::string epoch_;
  std::map<cluster::Ordinal, Source> sources_;
  std::optional<Pending<bool>> first_round_;
};

}  // namespace sandkeep::accounts
