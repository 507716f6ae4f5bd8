#include "sandkeep/sandbox/records.hpp"

#include <algorithm>
#include <array>

#include "sandkeep/base/error.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/migrations.hpp"

namespace sandkeep::sandbox {
namespace {

/// Entry N takes the records from format N to N + 1. Released entries never change.
constexpr std::array<const char*, format_version> migrations{R"(
  CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY,
    account TEXT NOT NULL,
    phase INTEGER NOT NULL,
    power INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    last_used_at INTEGER NOT NULL,
    closed_at INTEGER NOT NULL,
    variables_step INTEGER NOT NULL,
    details TEXT NOT NULL,
    due_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX sandboxes_by_account ON sandboxes (account, phase, last_used_at);
  CREATE INDEX sandboxes_by_age ON sandboxes (phase, due_at);
  CREATE INDEX sandboxes_powered ON sandboxes (power) WHERE power != 0;

  CREATE TABLE steps (
    sandbox TEXT NOT NULL,
    number INTEGER NOT NULL,
    language TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    finished_at INTEGER,
    result TEXT,
    code TEXT NOT NULL,
    previews BLOB,
    PRIMARY KEY (sandbox, number)
  ) STRICT;
  CREATE INDEX steps_unfinished ON steps (sandbox) WHERE finished_at IS NULL;

  CREATE TABLE setups (
    layer TEXT PRIMARY KEY,
    cache_key TEXT UNIQUE,
    made_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    result TEXT NOT NULL
  ) STRICT;

  CREATE TABLE grants (
    sandbox TEXT NOT NULL,
    account TEXT NOT NULL,
    PRIMARY KEY (account, sandbox)
  ) STRICT;
  PRAGMA user_version = 1;
)"};

std::int64_t stored(Timestamp time) {
  return time.time_since_epoch().count();
}

template <typename Enum>
std::int64_t stored(Enum value) {
  return static_cast<std::int64_t>(value);
}

Timestamp time_in(const Row& row, int column) {
  return Timestamp(Duration(row.integer(column)));
}

SandboxRecord sandbox_in(const Row& row) {
  return {.id = std::string(row.text(0)),
          .account = std::string(row.text(1)),
          .phase = static_cast<Phase>(row.integer(2)),
          .power = static_cast<Power>(row.integer(3)),
          .created_at = time_in(row, 4),
          .last_used_at = time_in(row, 5),
          .closed_at = time_in(row, 6),
          .variables_step = row.integer(7),
          .details = parse_json(row.text(8))};
}

StepRecord step_in(const Row& row) {
  return {.number = row.integer(0),
          .language = Json(row.text(1)),
          .code = std::string(row.text(2)),
          .started_at = time_in(row, 3),
          .finished_at = time_in(row, 4),
          .result = parse_json(row.text(5)),
          .previews = std::string(row.text(6))};
}

}  // namespace

Timestamp SandboxRecord::due_at() const {
  if (phase == Phase::purged) {
    const bool for_ever = details.outputs_retention_ms == 0 || details.outputs_removed;
    return for_ever ? Timestamp::max() : closed_at + Duration(details.outputs_retention_ms);
  }
  return phase == Phase::live ? last_used_at + Duration(details.retention_ms)
                              : closed_at + Duration(details.grace_ms);
}

guest::SnapshotPlace snapshot_place(const Details& details) {
  if (details.snapshot_file.empty()) return {};
  return {fs::path(guest::layout::snapshots) / details.snapshot_file, details.snapshot.step};
}

Records::Records(const fs::path& path) : database_(path) {
  migrate(database_, path, migrations);
}

void Records::save(const SandboxRecord& record) {
  database_.execute(
      "REPLACE INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {record.id, record.account, stored(record.phase), stored(record.power),
       stored(record.created_at), stored(record.last_used_at), stored(record.closed_at),
       record.variables_step, dump_json(record.details), stored(record.due_at())});
  on_change(record.id);
}

std::optional<SandboxRecord> Records::find(const std::string& id) {
  std::optional<SandboxRecord> record;
  database_.execute("SELECT * FROM sandboxes WHERE id = ?", {id},
                    [&](const Row& row) { record = sandbox_in(row); });
  return record;
}

std::vector<SandboxRecord> Records::list(const std::string& account, Phase phase,
                                         std::int64_t limit) {
  std::vector<SandboxRecord> records;
  database_.execute(
      "SELECT * FROM sandboxes WHERE account = ? AND phase = ? ORDER BY last_used_at DESC LIMIT ?",
      {account, stored(phase), limit}, [&](const Row& row) { records.push_back(sandbox_in(row)); });
  return records;
}

std::vector<SandboxRecord> Records::list(const std::string& account,
                                         std::initializer_list<Phase> phases, std::int64_t limit) {
  std::vector<SandboxRecord> records;
  for (const Phase phase : phases) {
    std::ranges::move(list(account, phase, limit), std::back_inserter(records));
  }
  std::ranges::sort(records, std::greater(), &SandboxRecord::last_used_at);
  if (limit >= 0 && std::ssize(records) > limit) records.resize(limit);
  return records;
}

std::uint64_t Records::count_live(const std::string& account) {
  return database_.integer("SELECT count(*) FROM sandboxes WHERE account = ? AND phase IN (?, ?)",
                           {account, stored(Phase::live), stored(Phase::forming)});
}

void Records::transfer(const std::string& from, const std::string& to) {
  forget_grants(from);
  std::ranges::for_each(
      ids("UPDATE sandboxes SET account = ? WHERE account = ? RETURNING id", {to, from}),
      on_change);
}

std::vector<std::string> Records::all_ids() {
  return ids("SELECT id FROM sandboxes", {});
}

std::vector<std::string> Records::unsettled() {
  return ids(
      "SELECT id FROM sandboxes WHERE power != 0 "
      "UNION ALL SELECT id FROM sandboxes WHERE phase = ?",
      {stored(Phase::forming)});
}

std::vector<std::string> Records::programs_in_use() {
  return ids(
      "SELECT DISTINCT details ->> '$.programs' FROM sandboxes "
      "WHERE power != 0 OR details ->> '$.checkpointed'",
      {});
}

std::vector<std::string> Records::overdue(Timestamp now) {
  return ids("SELECT id FROM sandboxes WHERE phase IN (?, ?, ?, ?) AND due_at <= ? LIMIT 32",
             {stored(Phase::live), stored(Phase::ended), stored(Phase::expired),
              stored(Phase::purged), stored(now)});
}

std::vector<std::string> Records::ids(const char* query,
                                      std::initializer_list<Database::Value> values) {
  std::vector<std::string> found;
  database_.execute(query, values, [&](const Row& row) { found.emplace_back(row.text(0)); });
  return found;
}

void Records::add_step(const std::string& id, const StepRecord& step) {
  database_.execute(
      "INSERT INTO steps (sandbox, number, language, started_at, code) VALUES (?, ?, ?, ?, ?)",
      {id, step.number, Json(step.language).get<std::string>(), stored(step.started_at),
       step.code});
}

void Records::finish_step(const SandboxRecord& record, const StepRecord& step,
                          bool details_changed) {
  database_.transaction([&] {
    database_.execute(
        "UPDATE steps SET finished_at = ?, result = ?, previews = ? WHERE sandbox = ? AND number = "
        "?",
        {stored(step.finished_at), dump_json(step.result), Database::Blob{step.previews}, record.id,
         step.number});
    if (details_changed) {
      save(record);
    } else {
      database_.execute("UPDATE sandboxes SET variables_step = ? WHERE id = ?",
                        {record.variables_step, record.id});
    }
  });
}

void Records::put_step(const std::string& id, const StepRecord& step) {
  database_.execute(
      "REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      {id, step.number, Json(step.language).get<std::string>(), stored(step.started_at),
       stored(step.finished_at), dump_json(step.result), step.code, Database::Blob{step.previews}});
}

std::optional<StepRecord> Records::find_step(const std::string& id, StepNumber number) {
  std::optional<StepRecord> step;
  database_.execute(
      "SELECT number, language, code, started_at, finished_at, coalesce(result, '{}'), previews "
      "FROM steps WHERE sandbox = ? AND number = ?",
      {id, number}, [&](const Row& row) { step = step_in(row); });
  return step;
}

std::vector<StepRecord> Records::list_steps(const std::string& id, StepNumber before,
                                            std::int64_t limit, std::int64_t code_characters) {
  std::vector<StepRecord> steps;
  database_.execute(
      "SELECT number, language, substr(code, 1, ?), started_at, finished_at, "
      "coalesce(result, '{}'), '' "
      "FROM steps WHERE sandbox = ? AND number < ? ORDER BY number DESC LIMIT ?",
      {code_characters, id, before, limit}, [&](const Row& row) { steps.push_back(step_in(row)); });
  std::ranges::reverse(steps);
  return steps;
}

std::vector<StepNumber> Records::unfinished_steps(const std::string& id) {
  std::vector<StepNumber> numbers;
  database_.execute(
      "SELECT number FROM steps INDEXED BY steps_unfinished WHERE sandbox = ? AND finished_at IS "
      "NULL",
      {id}, [&](const Row& row) { numbers.push_back(row.integer(0)); });
  return numbers;
}

StepNumber Records::last_step(const std::string& id) {
  return database_.integer("SELECT max(number) FROM steps WHERE sandbox = ?", {id});
}

void Records::copy_steps(const std::string& from, const std::string& to) {
  database_.execute(
      "INSERT INTO steps SELECT ?, number, language, started_at, finished_at, result, code, "
      "previews "
      "FROM steps WHERE sandbox = ? AND finished_at IS NOT NULL",
      {to, from});
}

void Records::forget_steps(const std::string& id) {
  database_.execute("DELETE FROM steps WHERE sandbox = ?", {id});
}

void Records::add_setup(const Setup& setup, Timestamp now) {
  database_.transaction([&] {
    database_.execute("UPDATE setups SET cache_key = NULL WHERE cache_key = ?", {setup.cache_key});
    database_.execute("INSERT INTO setups VALUES (?, ?, ?, ?, ?)",
                      {setup.layer, setup.cache_key, stored(now), stored(now) + setup.max_age_ms,
                       dump_json(setup)});
  });
}

void Records::keep_layer(const std::string& layer) {
  database_.execute("INSERT OR IGNORE INTO setups VALUES (?, NULL, 0, 0, '{}')", {layer});
}

std::optional<Setup> Records::find_setup(const Setup& wanted, Timestamp now) {
  std::optional<Setup> found;
  database_.execute(
      "SELECT result FROM setups WHERE cache_key = ? AND made_at > ? AND expires_at > ?",
      {wanted.cache_key, stored(now) - wanted.max_age_ms, stored(now)},
      [&](const Row& row) { found = parse_json(row.text(0)).get<Setup>(); });
  return found;
}

std::vector<std::string> Records::prune_setups(Timestamp now) {
  database_.execute(
      "DELETE FROM setups WHERE (cache_key IS NULL OR expires_at <= ?) AND layer NOT IN "
      "(SELECT coalesce(details ->> '$.setup.layer', '') FROM sandboxes)",
      {stored(now)});
  return ids("SELECT layer FROM setups", {});
}

Task<> Records::flush() {
  co_await off_loop([&] { database_.flush(); });
}

}  // namespace sandkeep::sandbox
