#include "sandkeep/sandbox/sandbox.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/sandbox/origin.hpp"

namespace sandkeep::sandbox {

Sandbox::Sandbox(Host& host, SandboxRecord record)
    : host_(host),
      record_(std::move(record)),
      folders_(host.config.current()->state_dir, record_.id),
      machine_(host, record_, folders_),
      snapshots_(host, record_, folders_, machine_),
      disk_(host, record_, folders_, machine_),
      manifests_(host, record_, folders_, machine_),
      steps_(*this),
      use_saved_at_(record_.last_used_at) {}

void Sandbox::require_live() {
  // An awake sandbox may have a job at work, which only `tend` can know.
  if (record_.power != Power::awake &&
      duty_at(host_.now(), situation(), *host_.config.current()) == Duty::expire) {
    export_due_ = true;
    mark_closed(Phase::expired);
  }
  if (record_.phase == Phase::live || record_.phase == Phase::forming) return;
  refuse_if_discarded();
  if (record_.details.lost) {
    fail(ErrorCode::not_found,
         "Sandbox {} was lost with the server's volume before it had a backup. Its variables, "
         "files and outputs are gone. To start afresh, pass sandbox_id \"new\".",
         id());
  }

  const std::string restoring =
      record_.phase == Phase::purged
          ? "Its variables and files are gone."
          : fmt::format("Until {} the user can bring it back with `sandkeep restore {}`.",
                        format_timestamp(record_.due_at()), id());
  fail(ErrorCode::not_found,
       "Sandbox {0} {1} at {2}. {3} {4} To start afresh, pass sandbox_id \"new\".", id(),
       record_.details.expired ? "expired" : "was ended", format_timestamp(record_.closed_at),
       restoring, describe_kept_outputs());
}

void Sandbox::require_tool(std::string_view tool) const {
  require_allowed(record_.details.tools, tool, record_.details.environment);
}

bool Sandbox::at_rest() const {
  return record_.power != Power::awake && uses_ == 0 && !power_turns_.occupied();
}

Sandbox::Use Sandbox::use() {
  note_use();
  ++uses_;
  return {this, [self = shared_from_this()](void*) {
            --self->uses_;
            self->note_use();
          }};
}

void Sandbox::note_use() {
  record_.last_used_at = host_.now();
  disk_.note_activity();
}

void Sandbox::note_step(const guest::StepResult& result) {
  if (result.variables_step >= 0) record_.variables_step = result.variables_step;
  if (result.names_changed) record_.details.names = result.names;
  note_unsaved();
}

void Sandbox::note_unsaved() {
  last_unsaved_at_ = host_.now();
  if (!first_unsaved_at_) first_unsaved_at_ = last_unsaved_at_;
}

void Sandbox::save() {
  host_.records.save(record_);
  use_saved_at_ = record_.last_used_at;
}

Situation Sandbox::situation() const {
  return {.phase = record_.phase,
          .power = record_.power,
          .in_use = uses_ > 0 || usage_.terminals > 0,
          .last_used_at = record_.last_used_at,
          .due_at = record_.due_at(),
          .first_unsaved_at = first_unsaved_at_,
          .last_unsaved_at = last_unsaved_at_,
          .snapshot_rest_until = snapshot_rest_until_};
}

Task<Frame> Sandbox::ask(std::string operation, Frame request, Deadline deadline) {
  const Use in_use = use();
  co_await wake();
  std::optional<Event> writing;
  if (operation == "write" && request.body.value("last", true) &&
      !request.body.value("abandon", false)) {
    writing = write_event(request.body, request.payload, record_.details);
  }
  try {
    Frame reply = co_await machine_.ask(std::move(operation), std::move(request), deadline);
    if (writing) note_event(std::move(*writing));
    co_return reply;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disconnected) throw;
    fail(ErrorCode::unavailable,
         "The sandbox stopped during this call, which may or may not have taken effect. The next "
         "call starts it again.");
  }
}

Task<guest::Inventory> Sandbox::inspect() {
  if (record_.power == Power::awake && !power_turns_.occupied()) {
    // An answer that is late or missing leaves what was last seen.
    co_await failure_of(refresh_view(deadline_in(Duration(800))));
  }
  co_return inventory_.value_or(record_.details.snapshot.inventory);
}

Task<> Sandbox::refresh_view(Deadline deadline) {
  const Frame view = co_await machine_.ask("inspect", {}, deadline);

  usage_ = view.body.at("vitals");
  last_errand_at_ = host_.now();
  // Should a result have gone astray, the snapshot must still not pass for current.
  if (view.body.at("step") > record_.variables_step && !steps_.running()) {
    record_.variables_step = view.body["step"];
    record_.details.names = view.body.at("names");
  }
  if (view.body.contains("inventory")) inventory_ = view.body["inventory"].get<guest::Inventory>();
  if (!busy()) co_await manifests_.between_steps(usage_.packages_changed_at, steps_.last_ended());
}

Task<> Sandbox::mount_run(std::string name, std::string source) {
  const Use in_use = use();
  co_await wake();
  const Turnstile::Turn turn = co_await power_turns_.enter();
  if (const auto mounted = record_.details.mounts.find(name);
      mounted != record_.details.mounts.end()) {
    if (mounted->second == source) co_return;
    fail(ErrorCode::invalid, "another run named {} is already mounted here; use a new sandbox",
         name);
  }
  if (record_.details.mounts.size() >= max_mounts) {
    fail(ErrorCode::invalid, "a sandbox can mount at most {} runs", max_mounts);
  }
  co_await machine_.mount_run(name, source);
  record_.details.mounts[name] = source;
  note_event({.kind = EventKind::mount, .path = name});
  save();
  co_await host_.records.flush();
}

void Sandbox::count(const Tally& more) {
  record_.details.tally += more;
  use_saved_at_ = {};
}

void Sandbox::leave_note(std::string note) {
  if (!note.empty()) record_.details.notices.notes.push_back(std::move(note));
}

guest::Notices Sandbox::take_notices() {
  guest::Notices notices = std::exchange(record_.details.notices, {});
  if (!notices.empty()) use_saved_at_ = {};
  notices.add(machine_.take_refusals());
  if (std::string warning = disk_.warning(); !warning.empty()) notices.notes.push_back(warning);
  return notices;
}

}  // namespace sandkeep::sandbox
