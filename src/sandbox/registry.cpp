#include "sandkeep/sandbox/registry.hpp"

#include <fcntl.h>

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/fair_shares.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/programs.hpp"
#include "sandkeep/sandbox/secret_values.hpp"
#include "sandkeep/sandbox/strays.hpp"

namespace sandkeep::sandbox {
namespace {

/// One sandbox's trouble must not stop the care of the others.
void attempt(std::string_view subject, const std::function<void()>& chore) {
  try {
    chore();
  } catch (const std::exception& error) {
    log_warning(fmt::format("{}: {}", subject, error.what()));
  }
}

Task<> clear_remains_of(std::shared_ptr<Sandbox> sandbox) {
  co_await sandbox->clear_remains();
}

Task<bool> try_putting_to_sleep(std::shared_ptr<Sandbox> sandbox) {
  const std::optional<std::string> failure = co_await failure_of(sandbox->sleep_if_idle());
  if (failure) log_warning(fmt::format("{}: {}", sandbox->id(), *failure));
  co_return !failure;
}

bool is_owner(Records& records, const std::string& account, const std::string& id) {
  const std::optional<SandboxRecord> record = records.find(id);
  return record && record->account == account;
}

}  // namespace

Registry::Registry(config::ConfigFile& config, Records& records, const container::Runtime& runtime,
                   cluster::Peers& peers)
    : host_{.config = config,
            .records = records,
            .runtime = runtime,
            .peers = peers,
            .setups = {records, setup_layers(config.current()->state_dir)},
            .make_room = [this](std::uint64_t bytes) { return make_room(bytes); },
            .can_checkpoint = [this] { return can_checkpoint(); }} {}

Task<std::shared_ptr<Sandbox>> Registry::create(std::string account, Wishes wishes) {
  if (host_.copies) host_.copies->require_charge();
  const std::shared_ptr<const config::Config> config = host_.config.checked();
  Details details = details_for_new(wishes, *config);
  config->accounts.require_environment(account, details.environment);
  const SecretValues secrets = read_secrets(details);
  if (!secrets.problems.empty()) {
    fail(ErrorCode::not_found, "No sandbox was made in the environment `{}`. {}",
         details.environment, join(secrets.problems, " "));
  }
  container::Images(config->images_dir).note_user(config->state_dir);
  co_await make_room(details.resources.memory_reservation);
  Allowance::Claim claim = co_await allowance_.claim(account);
  if (details.setup.pending()) {
    details.setup.cache_key = setup_cache_key(account, details, secrets.found);
    host_.setups.reuse(details.setup, host_.now());
  }
  std::optional<std::string> spare;
  if (!details.setup.pending() && wishes.hash_seed == 0)
    spare = co_await spares_.take(details, secrets.found);
  const std::shared_ptr<Sandbox> sandbox = add({.id = spare.value_or(new_sandbox_id(*config)),
                                                .account = account,
                                                .power = spare ? Power::awake : Power::hibernated,
                                                .details = details});
  claim.reset();
  if (wishes.profile.empty()) keep_spare(details, secrets.found);
  co_await sandbox->manifests().adopt_setup();
  co_await host_.records.flush();
  co_return sandbox;
}

void Registry::keep_spare(const Details& details, const guest::NamedValues& secrets) {
  // With a reservation, whether there is room must be asked when the sandbox is made.
  if (host_.config.current()->spares && !shutting_down_ && !details.setup.pending() &&
      details.resources.memory_reservation == 0 && has_room(4 * Spares::memory_each)) {
    spares_.keep_ready(details, secrets);
  }
}

Task<std::shared_ptr<Sandbox>> Registry::begin_fork(std::shared_ptr<Sandbox> parent,
                                                    Wishes wishes) {
  const std::shared_ptr<const config::Config> config = host_.config.checked();
  const std::string account = parent->record().account;
  Details details = details_for_fork(parent->record(), wishes, *config);
  config->accounts.require_environment(account, details.environment);
  const Allowance::Claim claim = co_await allowance_.claim(account);
  co_return add({.id = new_sandbox_id(*config),
                 .account = account,
                 .phase = Phase::forming,
                 .details = std::move(details)});
}

Task<> Registry::restore(std::shared_ptr<Sandbox> sandbox) {
  Allowance::Claim claim;
  if (sandbox->record().phase != Phase::live) {
    claim = co_await allowance_.claim(sandbox->record().account);
  }
  co_await sandbox->reopen();
}

std::shared_ptr<Sandbox> Registry::add(SandboxRecord record) {
  record.created_at = record.last_used_at = host_.now();
  host_.records.save(record);
  return sandboxes_[record.id] = std::make_shared<Sandbox>(host_, record);
}

void Registry::transfer(const std::string& from, const std::string& to) {
  host_.records.transfer(from, to);
  for (const auto& [id, sandbox] : sandboxes_) {
    if (sandbox->record().account == from) sandbox->transfer_to(to);
  }
}

double Registry::room() const {
  const std::shared_ptr<const config::Config> config = host_.config.current();
  const auto share_left = [](std::uint64_t free, std::uint64_t taken, std::uint64_t whole) {
    return static_cast<double>(free - std::min(free, taken)) / static_cast<double>(whole);
  };
  const fs::space_info disk = fs::space(config->state_dir);
  return std::min(share_left(config->total_memory, memory_claimed(), config->total_memory),
                  share_left(disk.available, config->disk_reserve, disk.capacity));
}

std::shared_ptr<Sandbox> Registry::find(const std::string& account, std::string_view id) {
  if (host_.copies) host_.copies->require_charge();
  const std::string plain = lower_case(trim(id));
  std::shared_ptr<Sandbox> sandbox = load(plain);
  if (sandbox && sandbox->record().account == account) return sandbox;
  if (host_.copies && is_owner(host_.records, account, plain)) host_.copies->require_here(plain);
  fail(ErrorCode::not_found,
       "Unknown sandbox ID `{}`. Check it for typos; `status` with no ID lists this account's "
       "sandboxes, and sandbox_id \"new\" makes an empty one.{}",
       abbreviate(id), host_.copies ? host_.copies->caveat() : "");
}

Task<> Registry::await_files(std::string account, std::string id, Deadline deadline) {
  id = lower_case(trim(id));
  if (host_.copies && !id.empty() && !loaded(id) && is_owner(host_.records, account, id)) {
    co_await host_.copies->fetch(id, deadline);
  }
}

std::vector<std::shared_ptr<Sandbox>> Registry::all_loaded() const {
  std::vector<std::shared_ptr<Sandbox>> all;
  all.reserve(sandboxes_.size());
  for (const auto& [id, sandbox] : sandboxes_) all.push_back(sandbox);
  return all;
}

std::shared_ptr<Sandbox> Registry::loaded(const std::string& id) const {
  const auto found = sandboxes_.find(id);
  return found == sandboxes_.end() ? nullptr : found->second;
}

std::shared_ptr<Sandbox> Registry::load(const std::string& id) {
  if (std::shared_ptr<Sandbox> sandbox = loaded(id)) return sandbox;
  std::optional<SandboxRecord> record = host_.records.find(id);
  if (!record || (host_.copies && !host_.copies->summon(id))) return nullptr;
  const auto sandbox = std::make_shared<Sandbox>(host_, std::move(*record));
  sandbox->recover();
  return sandboxes_[id] = sandbox;
}

Task<> Registry::keep_house() {
  for (const std::string& id : host_.records.unsettled()) attempt(id, [&] { load(id); });
  const fs::path homes = host_.config.current()->state_dir / "sandboxes";
  strays_removed_.emplace(
      remove_strays(host_.runtime.list(), list_folder(open_path(homes, O_RDONLY))));
  start(keep_shares_fair(host_, sandboxes_));
  start(tidy_up());
  for (;;) {
    attempt("housekeeping", [&] { tend_all(); });
    co_await sleep_for(Duration(200));
  }
}

/// Clears away what a crash left and no sandbox needs.
Task<bool> Registry::remove_strays(std::vector<std::string> containers,
                                   std::vector<std::string> homes) {
  for (const std::string& id : containers) {
    if (const auto failure = co_await failure_of(remove_stray(id))) {
      log_warning(fmt::format("{}: {}", id, *failure));
    }
  }
  if (const auto failure = co_await failure_of(remove_stray_folders(host_, std::move(homes)))) {
    log_warning(*failure);
  }
  co_return true;
}

Task<> Registry::remove_stray(std::string id) {
  if (std::shared_ptr<Sandbox> sandbox = load(id)) {
    // Not awaited: whoever has the sandbox's turn may be waiting for the trial, and so for this.
    start(clear_remains_of(std::move(sandbox)));
    co_return;
  }
  if (host_.records.find(id)) co_return;  // Its files are still to come from a backup.
  const SandboxRecord unrecorded{.id = id};
  const Folders folders(host_.config.current()->state_dir, id);
  co_await Machine(host_, unrecorded, folders).discard();
}

/// What can wait until the daemon's first callers have been served.
Task<> Registry::tidy_up() {
  const std::shared_ptr<const config::Config> config = host_.config.current();
  container::Images(config->images_dir).note_user(config->state_dir);
  co_await sleep_for(std::chrono::seconds(1));
  attempt("spare", [&] {
    const Details standard = details_for_new({}, *config);
    const SecretValues secrets = read_secrets(standard);
    if (secrets.problems.empty()) keep_spare(standard, secrets.found);
  });
  co_await host_.setups.remove_unused(host_.now());
  co_await sleep_for(std::chrono::minutes(1));
  co_await off_loop(
      [&, in_use = host_.records.programs_in_use()] { remove_other_programs(*config, in_use); });
}

Task<> Registry::drop_spares() {
  shutting_down_ = true;
  return spares_.drop_all();
}

void Registry::tend_all() {
  if (shutting_down_) return;
  const std::shared_ptr<const config::Config> config = host_.config.current();
  for (const std::string& id : host_.records.overdue(host_.now())) attempt(id, [&] { load(id); });
  for (const auto& entry : sandboxes_) attempt(entry.first, [&] { entry.second->tend(*config); });
  std::erase_if(sandboxes_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->record().power == Power::hibernated;
  });
  if (!config->spares && spares_.memory_claim() > 0) start(spares_.drop_all());
  if (memory_claimed() > config->total_memory && (!shedding_ || shedding_->done())) {
    shedding_.emplace(free_memory(0));
  }
}

std::uint64_t Registry::memory_claimed() const {
  std::uint64_t bytes = spares_.memory_claim();
  for (const auto& [id, sandbox] : sandboxes_) bytes += sandbox->memory_claim();
  return bytes;
}

/// Hibernates sandboxes, longest idle first, until `wanted` more bytes fit.
Task<bool> Registry::free_memory(std::uint64_t wanted) {
  const Turnstile::Turn turn = co_await shedding_turns_.enter();
  if (!has_room(wanted)) co_await spares_.drop_all();
  std::multimap<Timestamp, std::shared_ptr<Sandbox>> by_idleness;
  for (const auto& [id, sandbox] : sandboxes_)
    by_idleness.emplace(sandbox->record().last_used_at, sandbox);
  for (const auto& [used_at, sandbox] : by_idleness) {
    if (has_room(wanted)) break;
    // One that stalls its own snapshot must not keep all others from waking.
    const Pending<bool> asleep(try_putting_to_sleep(sandbox));
    co_await asleep.wait(deadline_in(std::chrono::seconds(30)));
  }
  co_return has_room(wanted);
}

bool Registry::has_room(std::uint64_t bytes) const {
  // A sandbox alone may always wake, or its data could never be reached.
  const std::uint64_t claimed = memory_claimed();
  return claimed == 0 || claimed + bytes <= host_.config.current()->total_memory;
}

Task<> Registry::make_room(std::uint64_t bytes) {
  const bool room = has_room(bytes) || co_await free_memory(bytes);
  if (shutting_down_) fail(ErrorCode::unavailable, "sandkeep is stopping. Try again in a moment.");
  if (room) co_return;
  fail(
      ErrorCode::unavailable,
      "The host is short of memory: sandboxes that cannot sleep now hold {} of the {} allowed "
      "(total_memory). Nothing is lost. Try again later, or `del` data in a sandbox that is awake.",
      format_size(memory_claimed()), format_size(host_.config.current()->total_memory));
}

Task<Trial> Registry::trial(bool afresh) {
  // The last daemon's trial may be among them, under the same name.
  if (strays_removed_) co_await strays_removed_->wait();
  if (!trial_ || (afresh && trial_->done())) {
    trial_.emplace(run_trial(host_));
  }
  const Pending<Trial> trial = *trial_;
  co_await trial.wait();
  // A trial under another runtime says nothing of runc's checkpoints.
  if (host_.config.current()->runtime != container::RuntimeKind::runc) trial_.reset();
  co_return trial.value();
}

Task<bool> Registry::can_checkpoint() {
  if (!host_.config.current()->exact_hibernation || !container::Runtime::may_checkpoint())
    co_return false;
  const Trial outcome = co_await trial(false);
  const bool works = outcome.checkpoint_problem.empty();
  // A full disk fails the trial, but must not rule out the exact way for good.
  const std::shared_ptr<const config::Config> config = host_.config.current();
  if (!works && free_space(config->state_dir) < config->disk_reserve + 16 * mib && trial_ &&
      trial_->done()) {
    trial_.reset();
  }
  co_return works;
}

Task<Json> Registry::shut_down(Force force) {
  co_await drop_spares();
  Json report = Json::object();
  bool all_asleep = true;
  for (const auto& [id, sandbox] : std::map(sandboxes_)) {
    try {
      const bool was_up = sandbox->record().power != Power::hibernated || sandbox->busy();
      const std::size_t interrupted = co_await sandbox->stop_steps();
      Slumber slumber = (co_await sandbox->hibernate(force)).value();
      if (interrupted > 0) {
        slumber.dropped.notes.push_back("Interrupted first: " + count_of(interrupted, "step") +
                                        ".");
      }
      host_.records.save(sandbox->record());
      if (was_up) report[id] = slumber;
    } catch (const std::exception& error) {
      report[id] = {{"error", error.what()}};
      all_asleep = false;
    }
  }
  if (strays_removed_) co_await strays_removed_->wait();
  if (trial_) co_await trial_->wait();
  co_await host_.records.flush();
  shutting_down_ = all_asleep;
  co_return Json{{"stopped", all_asleep}, {"sandboxes", report}};
}

}  // namespace sandkeep::sandbox
