#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sandkeep/base/async.hpp"
#include "sandkeep/container/resources.hpp"
#include "sandkeep/guest/protocol.hpp"
#include "sandkeep/sandbox/database.hpp"
#include "sandkeep/sandbox/lifecycle.hpp"
#include "sandkeep/sandbox/tally.hpp"

namespace sandkeep::sandbox {

using guest::StepNumber;

/// Covers the tables, the JSON in them, and the layout of the state folder.
inline constexpr int format_version = 1;

/// An environment's setup script, and how it went in one sandbox.
struct Setup {
  std::string script;
  guest::NamedValues variables;
  std::int64_t timeout_ms = 0;
  std::int64_t max_age_ms = 0;
  /// Under which its result may be reused.
  std::string cache_key;

  /// `running` from before it starts until it has ended.
  guest::Status status = guest::Status::running;
  int exit_code = -1;
  std::string output;
  /// It did not run here: an earlier sandbox's result was reused.
  bool cached = false;
  /// The folder in `layers` that has what it wrote, if that is not in the sandbox's own layer.
  std::string layer;
  /// How it left the packages different from the image's.
  std::vector<guest::Package> packages;

  [[nodiscard]] bool pending() const { return !script.empty() && status == guest::Status::running; }
};
SANDKEEP_JSON(Setup, script, variables, timeout_ms, max_age_ms, cache_key, status, exit_code,
              output, cached, layer, packages)

/// The part of a sandbox's record that is stored as JSON: add members with defaults, and rename
/// nothing.
struct Details {
  std::string name;
  std::string fork_of;
  std::string image;
  std::string profile;
  container::Resources resources;
  std::string environment;
  egress::Policy network;
  std::map<std::string, config::SecretSource> secrets;
  /// For the secrets that variables hold, in snapshots.
  std::string seal_key;
  config::ToolList tools;
  std::string depth = "standard";
  Setup setup;
  /// Its own, so that no slip in the configuration can shorten the life of what is stored.
  std::int64_t retention_ms = 0;
  std::int64_t grace_ms = 0;
  /// From when it closes; 0 for ever.
  std::int64_t outputs_retention_ms = 0;
  bool outputs_removed = false;
  /// Fixed, so that sets and hashes mean the same in a fresh interpreter.
  std::uint32_t hash_seed = 0;
  /// Each mounted run's name, and its source.
  std::map<std::string, std::string> mounts;

  /// The variables that exist now, against which a loss is told.
  std::vector<std::string> names;
  /// The last complete snapshot; empty if there is none.
  std::string snapshot_file;
  guest::SnapshotReport snapshot;
  /// A complete checkpoint of every process waits to be restored.
  bool checkpointed = false;
  /// The copy of the agent and the kernel that its container, or that checkpoint, runs.
  std::string programs;

  /// What the next reply must say.
  guest::Notices notices;
  // As last seen, so that `status` need not wake the sandbox.
  std::uint64_t disk_used = 0;
  /// Of the steps that were run here. The records hold it, and it counts as disk.
  std::uint64_t code_bytes = 0;
  Tally tally;
  /// How it closed, which the phase no longer says once it is purged.
  bool expired = false;
  /// It had no copy when its state folder was lost, and is known only from the backup's catalogue.
  bool lost = false;
};
SANDKEEP_JSON(Details, name, fork_of, image, profile, resources, retention_ms, grace_ms, hash_seed,
              mounts, names, snapshot_file, snapshot, checkpointed, notices, disk_used, expired,
              environment, network, secrets, seal_key, tools, setup, programs, outputs_retention_ms,
              outputs_removed, depth, tally, lost, code_bytes)

/// Where the sandbox itself finds its snapshot.
guest::SnapshotPlace snapshot_place(const Details& details);

struct SandboxRecord {
  std::string id;
  std::string account;
  Phase phase = Phase::live;
  Power power = Power::hibernated;
  Timestamp created_at;
  Timestamp last_used_at;
  Timestamp closed_at;
  /// The last step whose effects the variables hold.
  StepNumber variables_step = 0;
  Details details;

  /// When it expires if unused, or once closed, when it is purged, and then its outputs.
  [[nodiscard]] Timestamp due_at() const;
};

struct StepRecord {
  StepNumber number = 0;
  guest::Language language = guest::Language::python;
  std::string code;
  Timestamp started_at;
  Timestamp finished_at;
  guest::StepResult result;
  std::string previews;
};

/// Lets `account` mount the outputs of another's sandbox.
struct Grant {
  std::string sandbox;
  std::string owner;
  std::string account;
};

class Records {
 public:
  /// Refuses a file that a later release wrote.
  explicit Records(const fs::path& path);

  /// Is told of each sandbox whose record or grants are written. It must not use the records.
  std::function<void(const std::string& id)> on_change = [](const std::string&) {};

  void save(const SandboxRecord& record);
  std::optional<SandboxRecord> find(const std::string& id);
  /// Last used first. A negative `limit` gives all.
  std::vector<SandboxRecord> list(const std::string& account, Phase phase, std::int64_t limit);
  std::vector<SandboxRecord> list(const std::string& account, std::initializer_list<Phase> phases,
                                  std::int64_t limit = -1);
  std::uint64_t count_live(const std::string& account);
  void transfer(const std::string& from, const std::string& to);

  std::vector<std::string> all_ids();
  /// Those that a daemon left with something under way.
  std::vector<std::string> unsettled();
  std::vector<std::string> programs_in_use();
  /// Some of those that are due to expire or to be purged.
  std::vector<std::string> overdue(Timestamp now);

  void add_step(const std::string& id, const StepRecord& step);
  /// Stores the result together with what it did to the sandbox's record.
  void finish_step(const SandboxRecord& record, const StepRecord& step, bool details_changed);
  /// Stores a finished step from other records, in place of any with its number.
  void put_step(const std::string& id, const StepRecord& step);
  std::optional<StepRecord> find_step(const std::string& id, StepNumber number);
  /// The last `limit` steps below `before`, in order, with no previews and only the code's start.
  std::vector<StepRecord> list_steps(const std::string& id, StepNumber before, std::int64_t limit,
                                     std::int64_t code_characters);
  std::vector<StepNumber> unfinished_steps(const std::string& id);
  StepNumber last_step(const std::string& id);
  void copy_steps(const std::string& from, const std::string& to);
  void forget_steps(const std::string& id);

  /// Offers a finished setup to later sandboxes, in place of any with the same key.
  void add_setup(const Setup& setup, Timestamp now);
  /// Notes a layer that is not on offer, so that it stays for as long as a sandbox lies on it.
  void keep_layer(const std::string& layer);
  /// The result under this key, unless it is older than `wanted` allows.
  std::optional<Setup> find_setup(const Setup& wanted, Timestamp now);
  /// Forgets the results that are no longer offered or used, and returns the others' layers.
  std::vector<std::string> prune_setups(Timestamp now);

  // Outputs as runs, in records_grants.cpp.

  void add_grant(const std::string& id, const std::string& account);
  void remove_grant(const std::string& id, const std::string& account);
  bool is_granted(const std::string& id, const std::string& account);
  std::vector<std::string> grantees(const std::string& id);
  /// Those that the account gave, and those that it got.
  std::vector<Grant> grants_of(const std::string& account);
  void forget_grants(const std::string& account);
  /// The IDs of sandboxes, last used first.
  std::vector<std::string> latest_owned(const std::string& account, std::int64_t limit);
  std::vector<std::string> latest_granted(const std::string& account, std::int64_t limit);

  /// Returns once every change so far would survive a power cut.
  Task<> flush();

 private:
  std::vector<std::string> ids(const char* query, std::initializer_list<Database::Value> values);

  Database database_;
};

}  // namespace sandkeep::sandbox
