#include "sandkeep/sandbox/snapshots.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/trees.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr const char* snapshot_prefix = "snapshot-";

/// Renaming follows no link. What came is examined afterwards, where the sandbox cannot swap it.
void accept_draft(const fs::path& draft, const fs::path& snapshot) {
  std::error_code error;
  fs::rename(draft, snapshot, error);
  if (error) fail_with_errno(error.value(), "take over the snapshot");
  if (fs::is_regular_file(fs::symlink_status(snapshot))) return;
  container::remove_tree(snapshot);
  fail(ErrorCode::failed, "the snapshot is not a regular file");
}

}  // namespace

Snapshots::Snapshots(Host& host, SandboxRecord& record, const Folders& folders, Machine& machine)
    : host_(host), record_(record), folders_(folders), machine_(machine) {}

bool Snapshots::complete() const {
  const guest::SnapshotReport& snapshot = record_.details.snapshot;
  return snapshot.step == record_.variables_step && snapshot.unsaved.empty() &&
         snapshot.holds.empty();
}

Task<> Snapshots::take(Urgency urgency) {
  const Turnstile::Turn turn = co_await hold();
  Details& details = record_.details;
  const std::string name = snapshot_prefix + random_token(8);
  std::optional<guest::SnapshotReport> report;
  // What a kernel holds may be a thread, which changes variables between steps.
  const bool outdated =
      details.snapshot.step != record_.variables_step || !details.snapshot.holds.empty();
  if (outdated || (urgency == Urgency::thorough && !complete())) {
    report = co_await write_draft(name, urgency);
  }
  co_await off_loop([&] {
    if (report) accept_draft(folders_.drafts / name, folders_.snapshots / name);
    flush_file_system(folders_.home);
  });
  if (report) {
    details.snapshot_file = name;
    details.snapshot = std::move(*report);
  }
  host_.records.save(record_);
  co_await host_.records.flush();
  if (!report) co_return;
  const Frame reply = co_await machine_.ask("committed", {snapshot_place(details)},
                                            deadline_in(std::chrono::minutes(1)));
  const fs::path mapped = fs::path(reply.body.at("mapped").get<std::string>()).filename();
  co_await off_loop([&] {
    for (const std::string& old : list_folder(open_path(folders_.snapshots, O_RDONLY))) {
      if (old != name && old != mapped) fs::remove_all(folders_.snapshots / old);
    }
  });
}

Task<std::optional<guest::SnapshotReport>> Snapshots::write_draft(std::string name,
                                                                  Urgency urgency) {
  // What was being written for a daemon that died would take up room until the next cold start.
  co_await off_loop([&] {
    for (const std::string& draft : list_folder(open_path(folders_.drafts, O_RDONLY), 1000)) {
      if (draft.starts_with(snapshot_prefix)) ::unlink((folders_.drafts / draft).c_str());
    }
  });
  try {
    const Frame reply =
        co_await machine_.ask("save",
                              {{{"path", (fs::path(guest::layout::drafts) / name).native()},
                                {"in_background", urgency == Urgency::background}}},
                              deadline_in(std::chrono::hours(2)));
    if (!reply.body.contains("report")) co_return std::nullopt;
    co_return reply.body["report"].get<guest::SnapshotReport>();
  } catch (const std::exception&) {
    ::unlink((folders_.drafts / name).c_str());
    throw;
  }
}

guest::Notices fall_back_on_snapshot(SandboxRecord& record) {
  Details& details = record.details;
  guest::SnapshotReport& snapshot = details.snapshot;
  guest::Notices cost{.lost = guest::missing_from(snapshot.names, details.names, snapshot.unsaved)};
  if (snapshot.step < record.variables_step) {
    cost.notes.push_back(
        snapshot.step == 0
            ? "No variables had been saved yet. Files are kept; run the earlier steps again."
            : fmt::format("The variables date from step {}: what Python did after it, up to step "
                          "{}, is undone. Files are kept.",
                          snapshot.step, record.variables_step));
  } else if (!snapshot.names.empty()) {
    cost.notes.push_back(
        fmt::format("The variables are kept as of step {}, by a snapshot for a fresh interpreter.",
                    snapshot.step));
  }
  if (!snapshot.holds.empty())
    cost.notes.push_back("Not kept: " + join(snapshot.holds, "; ") + ".");

  record.variables_step = snapshot.step;
  details.names = snapshot.names;
  details.checkpointed = false;
  snapshot.unsaved.clear();
  snapshot.holds.clear();
  std::erase_if(snapshot.inventory.variables, [&](const guest::Variable& variable) {
    return std::ranges::count(snapshot.names, variable.name) == 0;
  });
  snapshot.inventory.count = snapshot.names.size();
  return cost;
}

}  // namespace sandkeep::sandbox
