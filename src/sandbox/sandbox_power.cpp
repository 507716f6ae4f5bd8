// How a Sandbox wakes and sleeps. The record says "awake" from before a container starts until
// after it is gone, so a daemon that dies in between leaves the next one something to check.

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/checkpoint.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/programs.hpp"
#include "sandkeep/sandbox/sandbox.hpp"
#include "sandkeep/sandbox/secret_values.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr const char* unexpected_stop =
    "The sandbox had stopped unexpectedly, as in a reboot; its background jobs are gone.";
constexpr const char* full_disk =
    "The sandbox cannot start while the host's disk is full. Nothing is lost; ask the user to free "
    "some space.";
constexpr Duration brief_patience = std::chrono::seconds(30);

bool disk_is_full(const Folders& folders) {
  return free_space(folders.home.parent_path()) < 2 * mib;
}

/// What ending the container would cost besides the interpreter's state; empty if nothing.
std::string describe_losses(const guest::Vitals& usage) {
  std::string text;
  if (!usage.jobs.empty()) text = "Background jobs were ended: " + join(usage.jobs, "; ") + ".";
  if (usage.files_in_memory) append_line(text, "The files in /dev/shm were not kept.");
  return text;
}

}  // namespace

void Sandbox::recover() {
  if (record_.phase == Phase::forming) abandon_fork();
  if (machine_.running()) {
    note_unsaved();
    if (record_.details.setup.pending() && record_.phase == Phase::live) begin_setup();
  } else if (record_.power != Power::hibernated && !Checkpoint(folders_).marked()) {
    // A power cut may also have taken the record of the first steps.
    const bool knows_of_none = record_.variables_step == 0 && !record_.details.setup.pending();
    go_cold(unexpected_stop);
    if (knows_of_none) leave_note("No variables had been saved yet.");
  }
  steps_.resume();
}

Task<> Sandbox::clear_remains() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (record_.power == Power::hibernated) co_await machine_.destroy();
}

bool Sandbox::ready() const {
  return record_.power == Power::awake && !power_turns_.occupied() && machine_.connected() &&
         !record_.details.setup.pending() && machine_.runs_sound();
}

Task<> Sandbox::wake() {
  if (ready()) co_return;
  if (record_.details.setup.pending()) {
    const Pending<bool> setup = begin_setup();
    co_await setup.wait();
    setup.value();
  }
  co_await power_on();
}

Task<> Sandbox::power_on() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  require_live();
  if (co_await reattach()) {
    if (!machine_.runs_sound()) co_await remount_runs();
    co_await thaw();
  } else {
    co_await power_up();
  }
}

Task<bool> Sandbox::reconnect() {
  if (machine_.connected()) co_return true;
  const Turnstile::Turn turn = co_await power_turns_.enter();
  co_return co_await reattach();
}

/// Whether the container runs and is connected. If it has died, the record learns so.
Task<bool> Sandbox::reattach() {
  if (record_.power == Power::hibernated) co_return false;
  if (machine_.connected()) co_return true;
  co_await machine_.settle();
  const bool checkpointed = !machine_.running() && Checkpoint(folders_).marked();
  std::optional<std::string> failure;
  if (machine_.running()) {
    // The daemon that started it may have died before it gave the agent the secrets.
    failure = co_await failure_of(machine_.connect(read_secrets(record_.details).found));
  }
  if (machine_.connected() && !failure) {
    co_await remount_runs();
    co_return true;
  }
  // A container that is merely slow still has the variables, and must not be given up.
  if (failure && !co_await machine_.ends_within(std::chrono::seconds(5))) {
    fail(ErrorCode::unavailable, "{}", *failure);
  }
  co_await machine_.destroy();
  if (checkpointed) {
    note_checkpointed();
  } else {
    go_cold(unexpected_stop);
  }
  co_return false;
}

Task<> Sandbox::thaw() {
  if (record_.power != Power::frozen) co_return;
  co_await machine_.ask("thaw", {}, deadline_in(brief_patience));
  record_.power = Power::awake;
  save();
}

Task<> Sandbox::power_up() {
  Details& details = record_.details;
  const std::shared_ptr<const config::Config> config = host_.config.current();
  // A start that is bound to fail must not use up the checkpoint.
  if (details.checkpointed) container::Runtime::require(config->runtime);
  // A checkpoint needs the programs that it was made with.
  const std::string programs = co_await off_loop([&] { return stage_programs(*config); });
  if (!details.checkpointed) details.programs = programs;
  container::Plan plan = plan_for(record_, folders_, *config);
  // The snapshot's size is the sandbox's own word, and others are put to sleep by it.
  const std::uint64_t expected =
      std::max(details.resources.memory_reservation,
               std::min(details.snapshot.bytes, details.resources.memory_limit));
  co_await host_.make_room(expected);
  usage_ = {.memory = expected};
  activity_.reset();
  const SecretValues secrets = read_secrets(details);
  // An error would put the sandbox's data out of reach for as long as the secret is gone.
  details.notices.add({.notes = secrets.problems});
  if (details.setup.pending()) {
    details.setup.cache_key = setup_cache_key(record_.account, details, secrets.found);
  }

  // Flushed, so that a power cut is told from a clean sleep, and since a checkpoint no longer fits
  // the files once its processes have run on.
  if (details.checkpointed) Checkpoint(folders_).mark_restore();
  const bool checkpointed = std::exchange(details.checkpointed, false);
  record_.power = Power::awake;
  try {
    save();
    co_await host_.records.flush();
  } catch (const std::exception&) {
    details.checkpointed = checkpointed;
    record_.power = Power::hibernated;
    throw;
  }
  const bool was_full = disk_is_full(folders_);
  // runc and CRIU do not always say so.
  const auto blames_disk = [&](std::string_view failure) {
    return was_full || disk_is_full(folders_) || failure.contains("space left");
  };
  if (checkpointed) {
    const std::optional<std::string> failure = co_await failure_of(machine_.restore(plan));
    if (!failure) co_return co_await remount_runs();
    if (Checkpoint(folders_).marked() && blames_disk(*failure)) {
      note_checkpointed();
      fail(ErrorCode::unavailable, "{}", full_disk);
    }
    log_warning(fmt::format("{}: cannot restore its checkpoint: {}", id(), *failure));
    go_cold("The sandbox's processes could not be resumed; its background jobs are gone.");
    details.programs = programs;
    plan = plan_for(record_, folders_, *config);
    record_.power = Power::awake;
    save();
  }
  if (const std::optional<std::string> failure =
          co_await failure_of(machine_.boot(plan, secrets.found))) {
    record_.power = Power::hibernated;
    save();
    if (blames_disk(*failure)) fail(ErrorCode::unavailable, "{}", full_disk);
    fail(ErrorCode::failed, "The sandbox cannot start: {}. `sandkeep doctor` checks the host.",
         *failure);
  }
  co_await remount_runs();
}

Task<> Sandbox::review_runs() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (co_await reattach()) co_await remount_runs();
}

Task<> Sandbox::remount_runs() {
  Details& details = record_.details;
  const RunMounts::Report report = co_await machine_.mend_runs();
  for (const auto& [name, reason] : report.lost) {
    details.mounts.erase(name);
    details.notices.notes.push_back(
        fmt::format("{}/{} is no longer mounted ({}). Call mount_run when the run is back.",
                    guest::layout::runs, name, reason));
  }
  for (const std::string& name : report.replaced) {
    details.notices.add(
        {.notes = {fmt::format("{}/{} lost its connection and was mounted again. Reopen any file "
                               "that was open in it, "
                               "and change into it again if it was the working directory.",
                               guest::layout::runs, name)}});
  }
  if (!report.lost.empty() || !report.replaced.empty()) save();
}

Task<std::optional<Slumber>> Sandbox::hibernate(Force force) {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  const auto wanted_awake = [&] { return force == Force::none && situation().in_use; };
  if (wanted_awake()) co_return std::nullopt;
  const bool reachable =
      force == Force::discard ? co_await reattach_or_abandon() : co_await reattach();
  if (!reachable) co_return Slumber{record_.details.checkpointed ? Way::exact : Way::snapshot};
  if (force == Force::ordered && (steps_.running() || setting_up())) {
    fail(ErrorCode::unavailable, "sandbox {} is running a step", id());
  }

  co_await failure_of(thaw());
  const std::optional<std::string> unseen =
      co_await failure_of(refresh_view(deadline_in(brief_patience)));
  if (unseen && force == Force::none) fail(ErrorCode::unavailable, "{}", *unseen);
  // An agent that does not answer would not save either.
  std::optional<std::string> unsaved = unseen;
  if (!unseen) unsaved = co_await failure_of(take_snapshot(Urgency::thorough));
  if (unsaved) log_warning(fmt::format("{}: no snapshot: {}", id(), *unsaved));
  // A checkpoint would have the secrets in plain text, in every process's memory.
  const bool exact = !unsaved && record_.phase == Phase::live && record_.details.secrets.empty() &&
                     machine_.may_checkpoint() && co_await host_.can_checkpoint();
  if (wanted_awake()) co_return std::nullopt;
  if (exact && co_await try_checkpoint()) co_return Slumber{Way::exact};
  if (record_.power == Power::hibernated) co_return Slumber{.dropped = record_.details.notices};

  const std::string beyond_snapshot = describe_losses(usage_);
  const std::optional<Way> way =
      way_to_sleep(force, !unsaved, snapshots_.complete() && beyond_snapshot.empty());
  if (!way) {
    fail(ErrorCode::failed, "sandbox {} stays awake, because its variables cannot be saved: {}",
         id(), unsaved.value_or(""));
  }
  if (*way == Way::frozen) {
    record_.power = Power::frozen;
    save();
    co_await machine_.ask("freeze", {}, deadline_in(brief_patience));
    co_return Slumber{Way::frozen};
  }
  co_await machine_.destroy();
  const guest::Notices dropped = go_cold(beyond_snapshot);
  co_await off_loop([&] { flush_file_system(folders_.home); });
  co_return Slumber{Way::snapshot, dropped};
}

Task<bool> Sandbox::reattach_or_abandon() {
  try {
    co_return co_await reattach();
  } catch (const Error& error) {
    log_warning(fmt::format("{}: given up: {}", id(), error.what()));
  }
  co_await machine_.destroy();
  go_cold(unexpected_stop);
  co_return false;
}

Task<bool> Sandbox::try_checkpoint() {
  const std::shared_ptr<const config::Config> config = host_.config.current();
  if (free_space(folders_.home) < usage_.memory + config->disk_reserve) co_return false;
  const std::optional<std::string> failure =
      co_await failure_of(machine_.checkpoint(plan_for(record_, folders_, *config)));
  if (failure) {
    log_warning(fmt::format("{}: no checkpoint: {}", id(), *failure));
    co_await reattach();
    co_return false;
  }
  note_checkpointed();
  co_await host_.records.flush();
  co_return true;
}

void Sandbox::note_checkpointed() {
  record_.power = Power::hibernated;
  record_.details.checkpointed = true;
  usage_ = {};
  save();
}

/// Records that no process of the sandbox is left. Returns what the next reply will say of it.
guest::Notices Sandbox::go_cold(std::string cause) {
  Checkpoint(folders_).unmark();
  guest::Notices notices;
  if (!cause.empty() && !record_.details.setup.pending()) notices.notes.push_back(std::move(cause));
  const StepNumber step_before = record_.variables_step;
  notices.add(fall_back_on_snapshot(record_));
  if (record_.variables_step < step_before) {
    append_event(folders_, {.kind = EventKind::rollback,
                            .after_step = step_before,
                            .back_to = record_.variables_step});
  }
  record_.details.notices.add(notices);
  record_.power = Power::hibernated;
  first_unsaved_at_.reset();
  inventory_.reset();
  usage_ = {};
  save();
  return notices;
}

std::uint64_t Sandbox::memory_claim() const {
  if (record_.power == Power::hibernated) return 0;
  return std::max(usage_.memory, record_.details.resources.memory_reservation);
}

}  // namespace sandkeep::sandbox
