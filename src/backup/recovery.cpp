#include "sandkeep/backup/recovery.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "sandkeep/backup/archive.hpp"
#include "sandkeep/backup/catalog.hpp"
#include "sandkeep/backup/databases.hpp"
#include "sandkeep/backup/restored_record.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::backup {
namespace {

/// Waits out no lease of its own: `note` keeps the name that an earlier attempt claimed.
Tenure take_place(const Store& store, Duration lease, const fs::path& note) {
  const Listing listing(store);
  Tenure tenure = parse_json(try_read_file(note).value_or("{}"));
  if (listing.holders.empty() || *listing.holders.rbegin() != tenure.holder) {
    tenure = {.holder = listing.next_holder()};
    const Claim last =
        listing.holders.empty() ? Claim() : read_claim(store, *listing.holders.rbegin());
    if (from_ms(last.held_until_ms) > timestamp_now()) {
      fail(ErrorCode::unavailable, "another daemon holds {}, until {} if it has stopped",
           store.address(), format_timestamp(from_ms(last.held_until_ms)));
    }
    if (last.held_until_ms != 0) tenure.silent_since_ms = last.renewed_at_ms;
    replace_file(note, dump_json(tenure));
  }
  write_claim(store, tenure.holder, lease);
  return tenure;
}

void write_records(const Store& store, const Tenure& tenure, const fs::path& folder) {
  const Listing listing(store);
  if (listing.holders.empty() || *listing.holders.rbegin() != tenure.holder) {
    fail(ErrorCode::unavailable, "another daemon is taking over {}", store.address());
  }
  sandbox::Records records(folder / records_file);
  Ledger ledger(folder);
  ledger.set_tenure(tenure);
  read_pages(store, listing.current_pages(), [&](const std::string& key, const Entry& entry) {
    if (key == databases_key) {
      for (const auto& [name, part] : entry.parts) unpack(store, part.object, folder);
    } else if (is_lost(entry, tenure.silent_since_ms == 0)) {
      record_loss(records, key, entry);
      return;
    } else {
      record_restoration(records, key, entry);
      ledger.mark_absent(key, entry.last_used_at_ms);
    }
    ledger.put(key, entry);
  });
}

}  // namespace

void restore_if_empty(const config::Config& config) try {
  const fs::path records = config.state_dir / "records";
  if (!config.backup || fs::exists(records / records_file)) return;
  fs::create_directories(records);
  fs::permissions(records, fs::perms::owner_all);
  const Fd lock = open_path(records, O_RDONLY);
  check(::flock(lock.get(), LOCK_EX), "lock", records.native());
  if (fs::exists(records / records_file)) return;

  const Store store(config);
  const fs::path note = records / "claim.json";
  const fs::path draft = records / "incoming";
  const Tenure tenure = take_place(store, config.backup->lease, note);
  fs::remove_all(draft);
  fs::create_directory(draft);
  write_records(store, tenure, draft);

  for (const std::string& name : list_folder(open_path(draft, O_RDONLY))) {
    if (name == records_file) continue;
    // A log that was left behind would be applied to the new file.
    fs::remove(records / (name + "-wal"));
    fs::rename(draft / name, records / name);
  }
  // Last, since it is by this file that the folder counts as restored.
  fs::remove(records / (std::string(records_file) + "-wal"));
  flush_file_system(records);
  fs::rename(draft / records_file, records / records_file);
  fs::remove(draft);
  fs::remove(note);
} catch (const Error& error) {
  fail(error.code(), "{} has no records, and its backup cannot be restored{}: {}",
       config.state_dir.native(), error.code() == ErrorCode::unavailable ? " yet" : "",
       error.what());
}

void await_restoration(const config::Config& config) {
  for (std::string last_reason;;) {
    try {
      restore_if_empty(config);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unavailable) throw;
      if (std::exchange(last_reason, error.what()) != error.what()) {
        fmt::print(stderr, "sandkeep: waiting: {}\n", last_reason);
      }
    }
    std::this_thread::sleep_for(config.backup.value().interval);
  }
}

}  // namespace sandkeep::backup
