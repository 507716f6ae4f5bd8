#pragma once

// Keeps the sandbox's variables alive. They are in up to three places, and after a kernel's death
// they come back from the best that is left: the kernel; its standby, a sleeping fork made after
// the last step; and a snapshot on disk.

#include <memory>
#include <string>
#include <vector>

#include "sandkeep/guest/kernel_process.hpp"
#include "sandkeep/guest/step.hpp"

namespace sandkeep::guest {

enum class Saver : std::uint8_t {
  kernel,   ///< Has its threads, so it can save the most. Steps wait for it.
  standby,  ///< Saves while steps go on.
};

class Interpreter {
 public:
  Interpreter(Launcher& launcher, const Greeting& greeting);

  /// Starts Python ahead of the first step, and has it import pandas in case that step does.
  void warm_up();
  Task<> run(Step& step);
  /// Says so if a package that the kernel has loaded has since been replaced on disk.
  Task<Notices> look_for_replaced_packages();

  /// Never waits for a step. Nothing if no process can say at once.
  Task<std::optional<Inventory>> inventory();
  /// Nothing if no Python process has the variables.
  Task<std::optional<SnapshotReport>> save(std::string path, Saver preferred);
  /// Names a snapshot that the daemon has committed.
  void fall_back_on(const SnapshotPlace& snapshot);
  /// The snapshot that the kernel has mapped or is loading, which must stay.
  [[nodiscard]] const std::string& mapped() const { return mapped_; }

  /// Ends a standby that pins at `least` that many bytes of old pages, after putting the variables
  /// on disk. `in_use` is all of the sandbox's memory.
  Task<> release_pinned_memory(std::uint64_t in_use, std::uint64_t least);
  /// The next step makes a new standby before it runs.
  Task<> end_standby();

  [[nodiscard]] StepNumber step() const { return step_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] bool is_kernel(pid_t process) const;
  /// A standby, or a process that one has forked in order to save.
  [[nodiscard]] bool serves_standby(const ProcessTable& table, const ProcessInfo& process) const;

 private:
  using Process = std::shared_ptr<KernelProcess>;

  Task<> execute(Step& step);
  void claim_processes(Step& step);
  Task<bool> preload();
  Task<> settle_preload(std::string_view code);
  Task<bool> prepare();
  Task<> renew_standby();
  Task<bool> promote_standby();
  Task<> retire_standby();
  Task<> start_kernel();
  Task<> restart_kernel();
  [[nodiscard]] Json snapshot_request(std::string_view operation, const std::string& path) const;
  void account_for(const Json& loaded);
  void remove_old_rescues() const;

  Launcher& launcher_;
  std::uint32_t hash_seed_;
  std::string seal_key_;
  std::uint64_t memory_limit_;
  Process kernel_;
  Process standby_;
  /// A standby that is saving, which may outlast its replacement.
  std::weak_ptr<KernelProcess> saver_;
  std::optional<Pending<bool>> preparation_;

  /// The last step whose effects the variables hold, and the same for the standby's copy.
  StepNumber step_;
  StepNumber standby_step_ = 0;
  std::vector<std::string> names_;
  std::vector<std::string> standby_names_;
  /// The standby may have what threads did after the snapshot of its step.
  bool standby_is_ahead_ = false;
  /// The kernel was started ahead of need, and has run no step.
  bool warmed_up_ = false;
  /// No step has run, and the kernel, unlike its standby, has or is about to have pandas.
  bool preloading_ = false;
  std::optional<Pending<std::optional<Json>>> preloaded_;
  bool names_changed_ = false;
  bool rolled_back_ = false;
  SnapshotPlace fallback_;
  std::string mapped_;
  Notices notices_;
};

}  // namespace sandkeep::guest
