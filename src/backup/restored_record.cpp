#include "sandkeep/backup/restored_record.hpp"

#include "sandkeep/backup/contents.hpp"
#include "sandkeep/sandbox/snapshots.hpp"

namespace sandkeep::backup {
namespace {

sandbox::SandboxRecord record_in(const std::string& id, const Entry& entry) {
  return {.id = id,
          .account = entry.account,
          .phase = entry.phase,
          .created_at = from_ms(entry.created_at_ms),
          .last_used_at = from_ms(entry.last_used_at_ms),
          .closed_at = from_ms(entry.closed_at_ms),
          .variables_step = entry.copy.variables_step,
          .details = entry.details};
}

std::string describe_what_is_lost(const Entry& entry) {
  const sandbox::StepNumber first = entry.copy.step + 1;
  if (entry.last_step > first) {
    return fmt::format("Steps {} to {} are lost, with all that they did.", first, entry.last_step);
  }
  if (entry.last_step == first) return fmt::format("Step {} is lost, with all that it did.", first);
  return entry.behind ? "Any later change is lost." : "No later step is on record.";
}

std::string describe_restoration(const Entry& entry) {
  return fmt::format(
      "This sandbox was restored from a backup, after the server lost its volume. Its state dates "
      "from {} (copied at {}). {}{}",
      entry.copy.step == 0 ? "before its first step" : fmt::format("step {}", entry.copy.step),
      format_timestamp(from_ms(entry.copy.at_ms)), describe_what_is_lost(entry),
      entry.copy.had_processes ? " Background jobs and /dev/shm are not in a backup." : "");
}

/// Keeps the lost steps' numbers from being given out again. The copy's last step gets a stand-in
/// too, so that the count is right before the real ones are fetched.
void add_lost_steps(sandbox::Records& records, const std::string& id, const Entry& entry) {
  sandbox::StepRecord step{
      .number = std::max<sandbox::StepNumber>(entry.copy.step, 1),
      .started_at = from_ms(entry.last_used_at_ms),
      .finished_at = from_ms(entry.last_used_at_ms),
      .result = {.status = guest::Status::crashed,
                 .notices = {.notes = {"This step was lost with the server's volume."}}}};
  for (; step.number <= std::max(entry.last_step, entry.copy.step); ++step.number) {
    records.put_step(id, step);
  }
}

}  // namespace

bool is_lost(const Entry& entry, bool signed_off) {
  if (!entry.copied()) return true;
  const bool never_started =
      entry.phase != sandbox::Phase::purged && !entry.parts.contains(files_part);
  return never_started && (entry.behind || !signed_off);
}

void record_loss(sandbox::Records& records, const std::string& id, const Entry& entry) {
  sandbox::SandboxRecord record = record_in(id, entry);
  if (record.closed_at == Timestamp()) record.closed_at = timestamp_now();
  record.phase = sandbox::Phase::purged;
  record.details = {.name = entry.details.name,
                    .environment = entry.details.environment,
                    .outputs_removed = true,
                    .lost = true};
  records.save(record);
}

void record_restoration(sandbox::Records& records, const std::string& id, const Entry& entry) {
  sandbox::SandboxRecord record = record_in(id, entry);
  sandbox::Details& details = record.details;
  if (record.phase != sandbox::Phase::purged) {
    guest::Notices notices{.notes = {describe_restoration(entry)}};
    notices.add(details.notices);
    if (entry.copy.had_processes) notices.add(sandbox::fall_back_on_snapshot(record));
    details.notices = std::move(notices);
    details.expired = record.phase == sandbox::Phase::expired;
    add_lost_steps(records, id, entry);
  }
  if (!details.setup.layer.empty()) records.keep_layer(details.setup.layer);
  for (const std::string& account : entry.granted_to) records.add_grant(id, account);
  records.save(record);
}

}  // namespace sandkeep::backup
