#include "sandkeep/sandbox/registry.hpp"

#include <algorithm>

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/secret_values.hpp"

namespace sandkeep::sandbox {
namespace {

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

}  // namespace sandkeep::sandbox
