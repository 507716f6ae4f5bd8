#include "sandkeep/backup/copier.hpp"

#include "sandkeep/backup/catalog.hpp"
#include "sandkeep/backup/databases.hpp"
#include "sandkeep/base/keys.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::backup {
namespace {

using sandbox::Phase;
using sandbox::Power;
using sandbox::SandboxRecord;

constexpr std::size_t max_copies_at_once = 4;
constexpr Duration rest_after_failed_copy = std::chrono::minutes(1);
constexpr Duration glance_interval{50};

void write_steps_file(const fs::path& state_dir, const SandboxRecord& record,
                      sandbox::StepNumber last_step) {
  const sandbox::Folders folders(state_dir, record.id);
  remove_steps_file(folders);
  fs::create_directories(folders.home);
  sandbox::Records all(state_dir / "records" / records_file);
  sandbox::Records own(folders.home / steps_file);
  for (sandbox::StepNumber number = 1; number <= last_step; ++number) {
    if (const auto step = all.find_step(record.id, number)) own.put_step(record.id, *step);
  }
}

}  // namespace

Copier::Copier(sandbox::Registry& registry, const Store& store, Ledger& ledger, Images images)
    : registry_(registry), store_(store), ledger_(ledger), images_(images) {
  for (std::string& id : records_.all_ids()) changed_.insert(std::move(id));
}

SandboxRecord Copier::record_of(const std::string& id) {
  const std::shared_ptr<sandbox::Sandbox> loaded = registry_.loaded(id);
  return loaded ? loaded->record() : records_.find(id).value();
}

sandbox::Folders Copier::folders_of(const std::string& id) const {
  return {state_dir_, id};
}

bool Copier::at_rest(const std::string& id) const {
  const std::shared_ptr<sandbox::Sandbox> loaded = registry_.loaded(id);
  return !loaded || loaded->at_rest();
}

bool Copier::is_current(const SandboxRecord& record, const Entry& entry) {
  return ledger_.is_absent(record.id) ||
         entry.copy.stamp == stamp_of(record, folders_of(record.id));
}

Task<> Copier::review() {
  const Turnstile::Turn turn = co_await reviews_.enter();
  for (const std::string& id : std::set(changed_)) {
    update_entry(id);
    changed_.erase(id);
    co_await sleep_for(Duration::zero());
  }
}

void Copier::update_entry(const std::string& id) {
  const SandboxRecord record = record_of(id);
  Entry entry = ledger_.find(id);
  entry.account = record.account;
  entry.granted_to = records_.grantees(id);
  entry.phase = record.phase;
  entry.created_at_ms = to_ms(record.created_at);
  entry.last_used_at_ms = to_ms(record.last_used_at);
  entry.closed_at_ms = to_ms(record.closed_at);
  entry.last_step = records_.last_step(id);
  entry.behind = !is_current(record, entry);
  if (!entry.copied() || record.phase == Phase::purged) entry.details = record.details;
  if (record.phase == Phase::purged) {
    std::erase_if(entry.parts, [&](const auto& part) {
      return part.first != outputs_part || record.details.outputs_removed;
    });
  }
  ledger_.put(id, entry);

  if (entry.behind && record.power != Power::awake && record.phase != Phase::forming) {
    due_.try_emplace(id, Deadline::clock::now());
  } else {
    due_.erase(id);
    failures_.erase(id);
  }
}

void Copier::proceed() {
  while (under_way_.size() < max_copies_at_once) {
    std::pair<std::string, Deadline> first{"", Deadline::clock::now()};
    for (const auto& [id, from] : due_) {
      if (from <= first.second && !under_way_.contains(id) && at_rest(id)) first = {id, from};
    }
    if (first.first.empty()) return;
    under_way_.insert(first.first);
    start(attempt(first.first));
  }
}

Task<> Copier::finish_due(std::function<bool()> may_go_on) {
  for (const auto& [id, reason] : std::exchange(failures_, {})) due_[id] = {};
  std::vector<std::string> awaited = keys_of(due_);
  while (may_go_on() && !awaited.empty()) {
    proceed();
    co_await sleep_for(glance_interval);
    co_await review();
    std::erase_if(awaited, [&](const std::string& id) {
      return !due_.contains(id) || failures_.contains(id);
    });
  }
}

Task<> Copier::attempt(std::string id) {
  const std::optional<std::string> failure = co_await failure_of(copy(id));
  under_way_.erase(id);
  if (due_.contains(id)) due_[id] = deadline_in(failure ? rest_after_failed_copy : glance_interval);
  if (failure) {
    sandbox::log_warning(fmt::format("{} cannot be copied: {}", id, *failure));
    if (due_.contains(id)) failures_[id] = *failure;
    co_return;
  }
  failures_.erase(id);
  update_entry(id);
  proceed();
}

Task<> Copier::copy(std::string id) {
  const SandboxRecord record = record_of(id);
  const Moment moment{
      .stamp = stamp_of(record, folders_of(id)),
      .at_ms = to_ms(timestamp_now()),
      .step = records_.last_step(id),
      .variables_step = record.variables_step,
      .had_processes = record.power == Power::frozen || record.details.checkpointed};
  const auto stirred = [&] {
    return !at_rest(id) || stamp_of(record_of(id), folders_of(id)) != moment.stamp;
  };
  if (stirred()) co_return;
  co_await copy_shared(id);

  const std::stop_source stopper;
  const Parts before = ledger_.find(id).parts;
  std::vector<std::string> written;
  const Pending<Parts> copying(copy_own(record, moment, stopper.get_token(), written));
  while (!co_await copying.wait(deadline_in(glance_interval))) {
    if (!at_rest(id)) stopper.request_stop();
  }
  // Unless the entry comes to name them.
  for (std::string& object : written) ledger_.discard(std::move(object));
  Entry entry = ledger_.find(id);
  // A part that it means to keep may have been found missing meanwhile.
  if (stopper.stop_requested() || stirred() || entry.parts != before) co_return;

  const auto shared = shared_parts(record.details, *registry_.host().config.current());
  std::erase_if(entry.parts, [&](const auto& part) { return !shared.contains(part.first); });
  entry.parts.insert(copying.value().begin(), copying.value().end());
  entry.details = record.details;
  entry.copy = moment;
  ledger_.put(id, entry);
}

/// These never change, so they go into the entry at once, however the sandbox's own parts fare.
Task<> Copier::copy_shared(std::string id) {
  const auto folders =
      shared_parts(record_of(id).details, *registry_.host().config.current(), images_);
  for (const auto& shared : folders) {
    const std::string& name = shared.first;
    Turnstile::Turn turn;
    if (!ledger_.find_shared(name)) turn = co_await shared_turns_.enter();
    std::optional<Part> part = ledger_.find_shared(name);
    if (!part) {
      part = co_await off_loop([&] {
        const Source source{shared.second};
        Part made{.object = new_archive_name(name), .bytes = survey(source).bytes};
        pack(source, made.bytes, store_, made.object);
        return made;
      });
    }
    Entry entry = ledger_.find(id);
    entry.parts[name] = *part;
    ledger_.put(id, entry);
  }
}

Task<Parts> Copier::copy_own(SandboxRecord record, Moment moment, std::stop_token stop,
                             std::vector<std::string>& written) {
  Parts before = ledger_.find(record.id).parts;
  const sandbox::Folders folders = folders_of(record.id);
  co_return co_await off_loop([&] {
    Parts parts;
    for (const auto& [name, own] : own_parts(record, folders, moment.step)) {
      Part& part = parts[name] = before[name];
      if (part.fingerprint == own.survey.fingerprint || stop.stop_requested()) continue;
      part = {new_archive_name(record.id + "." + name), own.survey.fingerprint, own.survey.bytes};
      written.push_back(part.object);
      if (name == history_part) write_steps_file(state_dir_, record, moment.step);
      pack(own.source, part.bytes, store_, part.object, stop);
      if (name == history_part) remove_steps_file(folders);
    }
    return parts;
  });
}

}  // namespace sandkeep::backup
