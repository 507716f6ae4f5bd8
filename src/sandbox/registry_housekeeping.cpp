// What a Registry does unasked: at its start, several times a second, and at its end.

#include <fcntl.h>

#include "sandkeep/base/text.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/fair_shares.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/programs.hpp"
#include "sandkeep/sandbox/registry.hpp"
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

}  // namespace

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
