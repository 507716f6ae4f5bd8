#pragma once

#include <map>
#include <memory>

#include "sandkeep/base/error.hpp"
#include "sandkeep/sandbox/disk_watch.hpp"
#include "sandkeep/sandbox/journal.hpp"
#include "sandkeep/sandbox/manifests.hpp"
#include "sandkeep/sandbox/snapshots.hpp"
#include "sandkeep/sandbox/steps.hpp"

namespace sandkeep::sandbox {

inline constexpr std::size_t max_mounts = 256;

/// How a sandbox went to sleep, and what that cost.
struct Slumber {
  Way way = Way::snapshot;
  guest::Notices dropped;
};
SANDKEEP_JSON(Slumber, way, dropped)

/// One sandbox, awake or not. Its changes of power take turns, so that a call never meets a
/// container that is half started or half asleep. Whoever awaits a method holds a shared_ptr to it.
class Sandbox : public std::enable_shared_from_this<Sandbox> {
 public:
  /// Keeps the sandbox from falling asleep by itself, and counts as use.
  using Use = std::shared_ptr<void>;

  Sandbox(Host& host, SandboxRecord record);

  [[nodiscard]] const std::string& id() const { return record_.id; }
  [[nodiscard]] const SandboxRecord& record() const { return record_; }
  [[nodiscard]] const Folders& folders() const { return folders_; }
  [[nodiscard]] const guest::Vitals& usage() const { return usage_; }
  [[nodiscard]] container::RuntimeKind runtime() const { return machine_.runtime(); }
  Host& host() { return host_; }
  Steps& steps() { return steps_; }
  DiskWatch& disk() { return disk_; }
  Manifests& manifests() { return manifests_; }

  /// Throws, with what to do next, if the sandbox has ended or expired.
  void require_live();
  /// Throws if the sandbox's environment does not allow the tool.
  void require_tool(std::string_view tool) const;
  void transfer_to(std::string account) { record_.account = std::move(account); }
  /// A step or the setup script is under way.
  [[nodiscard]] bool busy() const { return steps_.busy() || setting_up(); }
  [[nodiscard]] Use use();
  /// Wakes the sandbox if need be, and calls its agent.
  Task<Frame> ask(std::string operation, Frame request, Deadline deadline = never);
  /// What is known of the variables. Never wakes the sandbox, and never waits for a step.
  Task<guest::Inventory> inspect();
  Task<> mount_run(std::string name, std::string source);
  /// For the next reply. An empty note is none.
  void leave_note(std::string note);
  guest::Notices take_notices();
  /// In memory; the next round of housekeeping saves it.
  void count(const Tally& more);
  /// Work that may outlast the call that began it, by a key that a repeated call has too.
  std::map<std::string, Pending<Json>>& errands() { return errands_; }
  /// For copies of another replica's outputs.
  Turnstile& copying_turns() { return copying_turns_; }

  // Power, in sandbox_power.cpp.

  /// Squares the record with what an earlier daemon, or a reboot, really left.
  void recover();
  /// Removes a container that the record does not know of, or what is left of a dead one.
  Task<> clear_remains();
  /// Whether `wake` has nothing to do.
  [[nodiscard]] bool ready() const;
  /// Whether it is hibernated or frozen, and nothing is about to change its files.
  [[nodiscard]] bool at_rest() const;
  /// Also runs the setup script, if that is still to do.
  Task<> wake();
  /// Mends dead mounts, and drops those that are no longer allowed. Never wakes the sandbox.
  Task<> review_runs();
  /// Nothing if, without force, the sandbox turned out to be in use.
  Task<std::optional<Slumber>> hibernate(Force force);

  // Setup, in sandbox_setup.cpp.

  [[nodiscard]] bool setting_up() const { return setup_run_ && !setup_run_->done(); }
  /// The next `wake` starts it afresh.
  Task<> interrupt_setup(Deadline deadline);

  // History, in sandbox_history.cpp.

  void note_event(Event event);
  /// Writes the export of an ended or expired sandbox, unless that is done.
  Task<> export_closed();
  [[nodiscard]] std::string describe_kept_outputs() const;

  // Life, in sandbox_life.cpp.

  /// Starts whatever is due. Called several times a second.
  void tend(const config::Config& config);
  /// Interrupts every step, and returns how many there were.
  Task<std::size_t> stop_steps();
  Task<Slumber> close(Phase ending);
  /// Undoes `close`, within the grace period.
  Task<> reopen();
  /// Fills a forming sandbox.
  Task<> copy_from(std::shared_ptr<Sandbox> parent);

  /// Hibernates ahead of time, unless anything is at work.
  Task<> sleep_if_idle();
  /// What it counts for against the memory of all sandboxes.
  [[nodiscard]] std::uint64_t memory_claim() const;

 private:
  friend class Steps;

  void save();
  void note_use();
  void note_step(const guest::StepResult& result);
  void note_unsaved();
  [[nodiscard]] Situation situation() const;
  Task<> refresh_view(Deadline deadline);

  Task<bool> reconnect();
  Task<bool> reattach();
  Task<bool> reattach_or_abandon();
  Task<> thaw();
  Task<> power_on();
  Task<> power_up();
  Task<> remount_runs();
  Task<bool> try_checkpoint();
  void note_checkpointed();
  guest::Notices go_cold(std::string cause);

  Pending<bool> begin_setup();
  Task<bool> run_setup(Use in_use);
  Task<> keep_setup(Setup setup);
  Task<> abandon_setup(Setup setup);
  void refuse_if_discarded() const;

  Task<> check_vitals();
  Task<> perform(Duty duty);
  Task<> take_snapshot(Urgency urgency);
  void mark_closed(Phase ending);
  Task<> purge();
  Task<> write_last_export();
  Task<> remove_outputs();
  fs::path discard_contents();
  fs::path abandon_fork();
  Task<> copy_contents(Sandbox& parent);

  Host& host_;
  SandboxRecord record_;
  Folders folders_;
  Machine machine_;
  Snapshots snapshots_;
  DiskWatch disk_;
  Manifests manifests_;
  Steps steps_;
  Turnstile power_turns_;
  Turnstile copying_turns_;
  std::map<std::string, Pending<Json>> errands_;
  std::optional<Pending<bool>> setup_run_;
  bool setup_interrupted_ = false;

  std::size_t uses_ = 0;
  Timestamp use_saved_at_;
  std::optional<Timestamp> first_unsaved_at_;
  Timestamp last_unsaved_at_;
  /// When the kernel last did something for us, such as saving or measuring its variables.
  Timestamp last_errand_at_;
  Timestamp snapshot_rest_until_;
  guest::Vitals usage_;
  /// The reading against which the next shows whether a job is at work.
  std::optional<guest::Vitals> activity_;
  Timestamp activity_at_;
  std::optional<guest::Inventory> inventory_;
  bool checking_vitals_ = false;
  bool measuring_disk_ = false;
  bool reviewing_runs_ = false;
  bool on_duty_ = false;
  bool export_due_ = false;
};

}  // namespace sandkeep::sandbox
