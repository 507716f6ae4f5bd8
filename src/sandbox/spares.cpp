#include "sandkeep/sandbox/spares.hpp"

#include <algorithm>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/origin.hpp"
#include "sandkeep/sandbox/programs.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr std::size_t max_spares = 8;
/// The sandbox that took the last one has the processors to itself for its first answer.
constexpr Duration head_start{50};

/// Digests all that is fixed when a container starts.
std::string build_of(const Details& details, const guest::NamedValues& secrets) {
  return sha256(
      dump_json(Json::array({details.image, details.setup.layer, details.resources, secrets})));
}

}  // namespace

struct Spares::Spare {
  Spare(Host& host, const Details& details, const guest::NamedValues& secrets)
      : record{.id = new_sandbox_id(*host.config.current()), .details = details},
        build(build_of(details, secrets)),
        folders(host.config.current()->state_dir, record.id),
        machine(host, record, folders) {
    draw_random_values(record.details);
  }

  SandboxRecord record;
  std::string build;
  Folders folders;
  Machine machine;
  /// Set once it is past its wait.
  bool begun = false;
  bool dropped = false;
  std::optional<Pending<bool>> started;
};

void Spares::keep_ready(const Details& details, guest::NamedValues secrets) {
  const std::string build = build_of(details, secrets);
  for (const std::shared_ptr<Spare>& spare : std::list(spares_)) {
    const Details& its = spare->record.details;
    if (spare->build == build) return;
    // Each account has a setup layer of its own.
    if (its.environment == details.environment && its.setup.layer == details.setup.layer)
      drop(spare);
  }
  if (spares_.size() >= max_spares) drop(spares_.front());
  const auto spare = spares_.emplace_back(std::make_shared<Spare>(host_, details, secrets));
  spare->started.emplace(warm_up(spare, std::move(secrets)));
}

Task<bool> Spares::warm_up(std::shared_ptr<Spare> spare, guest::NamedValues secrets) {
  co_await sleep_for(head_start);
  if (spare->dropped) co_return false;
  spare->begun = true;
  try {
    const std::shared_ptr<const config::Config> config = host_.config.current();
    spare->record.details.programs = co_await off_loop([&] { return stage_programs(*config); });
    co_await spare->machine.boot(plan_for(spare->record, spare->folders, *config),
                                 std::move(secrets));
    co_await spare->machine.ask("warm_up", {}, deadline_in(std::chrono::seconds(30)));
    spare->machine.disconnect();
    co_return true;
  } catch (const std::exception& error) {
    log_warning(fmt::format("no spare: {}", error.what()));
  }
  drop(spare);
  co_return false;
}

Task<std::optional<std::string>> Spares::take(Details& details, guest::NamedValues secrets) {
  const auto found = std::ranges::find(spares_, build_of(details, secrets), &Spare::build);
  if (found == spares_.end() || !(*found)->begun) co_return std::nullopt;
  const std::shared_ptr<Spare> spare = std::move(*found);
  spares_.erase(found);
  co_await spare->started.value().wait();
  if (spare->dropped) co_return std::nullopt;

  const Details& its = spare->record.details;
  const std::shared_ptr<const config::Config> config = host_.config.current();
  const std::string programs = co_await off_loop([&] { return stage_programs(*config); });
  if (!spare->machine.running() || its.programs != programs ||
      spare->machine.runtime() != config->runtime) {
    drop(spare);
    co_return std::nullopt;
  }
  details.hash_seed = its.hash_seed;
  details.seal_key = its.seal_key;
  details.programs = its.programs;
  co_return spare->record.id;
}

void Spares::drop(const std::shared_ptr<Spare>& spare) {
  if (std::exchange(spare->dropped, true)) return;
  start(dismantle(spare));
  std::erase(spares_, std::shared_ptr(spare));
}

Task<> Spares::dismantle(std::shared_ptr<Spare> spare) {
  const Turnstile::Turn turn = co_await dismantling_.enter();
  if (!spare->begun) co_return;
  co_await spare->started.value().wait();
  co_await spare->machine.discard();
}

Task<> Spares::drop_all() {
  while (!spares_.empty()) drop(spares_.front());
  // After those that were just started have taken their turns.
  co_await sleep_for(Duration(0));
  co_await dismantling_.enter();
}

}  // namespace sandkeep::sandbox
