// What happens to a Sandbox as time passes, and how it is forked and ended.

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/sandbox.hpp"

namespace sandkeep::sandbox {
namespace {

bool shows_work(const guest::Vitals& before, const guest::Vitals& after, Duration between) {
  // Below a fiftieth of a processor, a process is only ticking over.
  const auto ticking_over = static_cast<std::uint64_t>(between.count() / 50 + 10);
  return after.io_bytes != before.io_bytes || after.cpu_ms > before.cpu_ms + ticking_over;
}

Task<> note_packages(std::shared_ptr<Sandbox> sandbox) {
  co_await sandbox->manifests().between_steps(sandbox->usage().packages_changed_at,
                                              sandbox->steps().last_ended());
}

Task<> run_chore(std::shared_ptr<Sandbox> sandbox, bool& busy, Task<> chore) {
  if (const std::optional<std::string> failure = co_await failure_of(std::move(chore))) {
    log_warning(fmt::format("{}: {}", sandbox->id(), *failure));
    co_await sleep_for(std::chrono::seconds(5));
  }
  busy = false;
}

}  // namespace

void Sandbox::tend(const config::Config& config) {
  const auto begin = [&](bool& begun, Task<> chore) {
    if (!std::exchange(begun, true)) start(run_chore(shared_from_this(), begun, std::move(chore)));
  };
  const Timestamp now = host_.now();
  if (power_turns_.occupied()) return;

  Duty duty = duty_at(now, situation(), config);
  if (record_.power == Power::awake) {
    const Duration at_rest =
        std::min({config.hibernate_after, Duration(record_.details.retention_ms), Duration(8000)}) /
        4;
    if (busy() || now >= activity_at_ + at_rest) begin(checking_vitals_, check_vitals());
    if (!machine_.runs_sound()) begin(reviewing_runs_, review_runs());
    if (disk_.due()) begin(measuring_disk_, disk_.measure());
    // Only a reading later than the last use shows that no job is at work.
    if (duty != Duty::snapshot && activity_at_ <= record_.last_used_at) duty = Duty::none;
  }
  // A frozen sandbox that was adopted still counts against the memory of all.
  if (record_.power == Power::frozen && !activity_) begin(checking_vitals_, check_vitals());
  // A daemon died while closing it, or it expired while frozen.
  if (record_.phase != Phase::live && record_.power != Power::hibernated) duty = Duty::expire;
  if (duty != Duty::none) begin(on_duty_, perform(duty));
  if (export_due_) begin(on_duty_, export_closed());
  if (use_saved_at_ != record_.last_used_at) save();
}

Task<> Sandbox::check_vitals() {
  if (!co_await reconnect()) co_return;
  usage_ = (co_await machine_.ask("vitals", {}, deadline_in(std::chrono::seconds(30)))).body;
  const std::optional<guest::Vitals> before = std::exchange(activity_, usage_);
  const Timestamp since = std::exchange(activity_at_, host_.now());
  if (record_.power != Power::awake) co_return;
  if (!busy()) start(note_packages(shared_from_this()));
  // With no job, calls and saving explain any activity. Otherwise it is a thread of the kernel's.
  const bool explained =
      record_.last_used_at > since || last_errand_at_ >= since || snapshots_.under_way();
  const bool has_jobs = !usage_.jobs.empty();
  if (!has_jobs && (explained || !before)) co_return;
  if (before && !shows_work(*before, usage_, activity_at_ - since)) co_return;
  note_use();
  activity_at_ = record_.last_used_at;
  if (!first_unsaved_at_) note_unsaved();
}

Task<> Sandbox::sleep_if_idle() {
  // It never waits for a turn: whoever has one may be waiting for this very memory.
  const auto at_rest = [&] {
    return record_.power == Power::awake && !situation().in_use && !power_turns_.occupied();
  };
  if (at_rest()) co_await check_vitals();
  const Timestamp used_at = record_.last_used_at;
  if (at_rest() && !usage_.jobs.empty()) {
    co_await sleep_for(Duration(500));
    if (at_rest()) co_await check_vitals();
  }
  if (at_rest() && record_.last_used_at == used_at) co_await hibernate(Force::none);
}

Task<> Sandbox::perform(Duty duty) {
  if (duty == Duty::snapshot) co_await take_snapshot(Urgency::background);
  if (duty == Duty::hibernate) co_await hibernate(Force::none);
  if (duty == Duty::expire) co_await close(Phase::expired);
  if (duty == Duty::purge) co_await purge();
}

Task<> Sandbox::take_snapshot(Urgency urgency) {
  const Timestamp began = host_.now();
  first_unsaved_at_.reset();
  const std::optional<std::string> failure = co_await failure_of(snapshots_.take(urgency));
  // Background saving takes at most a tenth of the time.
  last_errand_at_ = host_.now();
  const Duration rest = 9 * (last_errand_at_ - began);
  snapshot_rest_until_ =
      last_errand_at_ + (failure ? std::max<Duration>(rest, std::chrono::seconds(20)) : rest);
  if (!failure) co_return;
  note_unsaved();
  fail(ErrorCode::failed, "{}", *failure);
}

void Sandbox::mark_closed(Phase ending) {
  if (record_.phase != Phase::live) return;
  record_.phase = ending;
  record_.details.expired = ending == Phase::expired;
  record_.closed_at = host_.now();
  save();
}

Task<Slumber> Sandbox::close(Phase ending) {
  // A fork that is being copied is live by the time that this has its turn.
  if (record_.phase == Phase::forming) co_await power_turns_.enter();
  mark_closed(ending);
  co_await stop_steps();
  const Slumber slumber = (co_await hibernate(Force::discard)).value();
  co_await export_closed();
  co_return slumber;
}

Task<std::size_t> Sandbox::stop_steps() {
  const std::size_t count = steps_.unfinished().size();
  try {
    // Recovering the variables of a step that had to be killed can take minutes.
    co_await steps_.interrupt_all(
        deadline_in(std::chrono::seconds(machine_.connected() ? 600 : 45)));
  } catch (const Error& error) {
    log_warning(fmt::format("{}: cannot interrupt: {}", id(), error.what()));
  }
  co_return count;
}

Task<> Sandbox::reopen() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (record_.phase == Phase::purged) require_live();
  record_.phase = Phase::live;
  record_.closed_at = {};
  note_use();
  save();
  co_await host_.records.flush();
}

Task<> Sandbox::purge() {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (record_.phase == Phase::live) co_return;
  if (record_.phase == Phase::purged) co_return co_await remove_outputs();
  co_await write_last_export();
  const bool had_layer = !record_.details.setup.layer.empty();
  co_await off_loop([doomed = discard_contents()] { container::remove_tree(doomed); });
  if (had_layer) co_await host_.setups.remove_unused(host_.now());
}

/// Leaves only the outputs and the fact that the sandbox was. Returns the folder to delete.
fs::path Sandbox::discard_contents() {
  record_.phase = Phase::purged;
  Details& details = record_.details;
  details.setup.layer.clear();
  details = {.name = details.name,
             .environment = details.environment,
             .tools = details.tools,
             .setup = details.setup,
             .outputs_retention_ms = details.outputs_retention_ms,
             .expired = details.expired};
  save();
  host_.records.forget_steps(id());
  std::error_code never_started;
  fs::rename(folders_.home, folders_.trash, never_started);
  return folders_.trash;
}

fs::path Sandbox::abandon_fork() {
  record_.closed_at = host_.now();
  std::error_code never_made;
  fs::rename(folders_.outputs, folders_.home / "outputs", never_made);
  return discard_contents();
}

Task<> Sandbox::copy_from(std::shared_ptr<Sandbox> parent) {
  const Turnstile::Turn turn = co_await power_turns_.enter();
  const std::optional<std::string> failure = co_await failure_of(copy_contents(*parent));
  if (!failure) co_return;
  co_await off_loop([doomed = abandon_fork()] { container::remove_tree(doomed); });
  fail(ErrorCode::failed, "{} could not be forked: {}", parent->id(), *failure);
}

Task<> Sandbox::copy_contents(Sandbox& parent) {
  const Use in_use = parent.use();
  // Waits out a hibernation that is under way. A frozen parent was saved before it froze.
  co_await parent.power_turns_.enter();
  parent.require_live();
  if (parent.record_.power == Power::awake && co_await parent.reconnect()) {
    co_await parent.take_snapshot(parent.steps_.busy() ? Urgency::background : Urgency::thorough);
  }
  const Turnstile::Turn snapshot_stays = co_await parent.snapshots_.hold();
  const Details& source = parent.record_.details;
  Details& details = record_.details;
  details.mounts = source.mounts;
  details.names = source.names;
  details.snapshot_file = source.snapshot_file;
  details.snapshot = source.snapshot;

  details.notices = source.notices;
  record_.variables_step = parent.record_.variables_step;
  disk_.reserve(source.disk_used);
  host_.records.copy_steps(parent.id(), id());
  steps_.resume();

  co_await off_loop([&, file = details.snapshot_file] {
    parent.folders_.create();
    folders_.create();
    container::copy_tree(parent.folders_.upper, folders_.upper);
    container::copy_tree(parent.folders_.outputs, folders_.outputs);
    if (fs::exists(parent.folders_.history)) fs::copy(parent.folders_.history, folders_.history);
    // A snapshot never changes, so the two can share it.
    if (!file.empty())
      fs::create_hard_link(parent.folders_.snapshots / file, folders_.snapshots / file);
    flush_file_system(folders_.home);
  });
  record_.phase = Phase::live;
  note_use();
  go_cold("");
  co_await host_.records.flush();
}

}  // namespace sandkeep::sandbox
