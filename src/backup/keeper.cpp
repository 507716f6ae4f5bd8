#include "sandkeep/backup/keeper.hpp"

#include "sandkeep/backup/copier.hpp"
#include "sandkeep/backup/fetcher.hpp"
#include "sandkeep/backup/publisher.hpp"
#include "sandkeep/cluster/peers.hpp"
#include "sandkeep/sandbox/copies.hpp"
#include "sandkeep/sandbox/log.hpp"

namespace sandkeep::backup {
namespace {

using sandbox::CopiesReport;

class Keeper final : public sandbox::Copies {
 public:
  Keeper(sandbox::Registry& registry, const config::Config& config)
      : registry_(registry),
        settings_(config.backup.value_or(config::Backup())),
        retention_(config.retention),
        store_(config),
        ledger_(config.state_dir / "records"),
        publisher_(store_, ledger_, config.state_dir / "records", settings_.lease),
        copier_(registry, store_, ledger_, settings_.images ? Images::included : Images::left_out),
        fetcher_(registry.host(), store_, ledger_) {
    registry.host().records.on_change = std::bind_front(&Copier::note_change, &copier_);
    publisher_.on_missing = std::bind_front(&Keeper::forget_archive, this);
    start(fetcher_.fetch_all());
    start(keep_up());
  }

  void require_charge() const override {
    if (!publisher_.superseded()) return;
    fail(ErrorCode::unavailable,
         "Another server has taken over this one's sandboxes, from their backup, so none runs "
         "here. Try again; if this lasts, the operator must stop this server.");
  }

  bool summon(const std::string& id) override { return fetcher_.summon(id); }
  Task<> fetch(std::string id, Deadline deadline) override {
    return fetcher_.fetch(std::move(id), deadline);
  }
  void require_here(const std::string& id) override { fetcher_.require_here(id); }

  [[nodiscard]] std::string caveat() const override {
    const Timestamp since = from_ms(ledger_.tenure().silent_since_ms);
    if (timestamp_now() > since + retention_) return {};
    return fmt::format(
        " If it was made at about {} or soon after, it was lost with the server's volume.",
        format_timestamp(since));
  }

  Json describe(const sandbox::SandboxRecord& record) override {
    const Entry entry = ledger_.find(record.id);
    if (!entry.copied()) return {{"state", "none"}};
    const bool current =
        copier_.is_current(record, entry) && ledger_.page_of(record.id) <= publisher_.committed();
    return {{"state", current ? "current" : "behind"},
            {"step", entry.copy.step},
            {"copied_at", format_timestamp(from_ms(entry.copy.at_ms))}};
  }

  CopiesReport report() override {
    return {.place = store_.address(),
            .problem = problem_,
            .due = copier_.count_due(),
            .failed = copier_.failures(),
            .to_fetch = ledger_.count_absent(),
            .in_step_at_ms = to_ms(in_step_at_)};
  }

  Task<CopiesReport> catch_up(bool wait) override {
    co_await make_round(true);
    if (!wait) co_return report();
    // The first round may have found archives missing.
    co_await copier_.review();
    co_await copier_.finish_due([this] { return publisher_.holding(); });
    if (publisher_.holding()) co_await make_round(false);
    co_return report();
  }

  Task<CopiesReport> sign_off() override {
    co_await catch_up(true);
    if (const auto failure = co_await failure_of(publisher_.release())) problem_ = *failure;
    co_return report();
  }

 private:
  Task<> keep_up() {
    for (bool in_charge = true; in_charge; in_charge = !publisher_.superseded()) {
      co_await make_round(false);
      if (publisher_.holding()) copier_.proceed();
      co_await sleep_for(settings_.interval);
    }
    registry_.host().peers.give_way();
    co_await registry_.shut_down(sandbox::Force::discard);
  }

  Task<> make_round(bool insist) {
    const Timestamp began = timestamp_now();
    std::optional<std::string> failure = co_await failure_of(copier_.review());
    if (!failure) failure = co_await failure_of(publisher_.publish(insist));
    if (!failure) in_step_at_ = began;
    if (problem_ == failure.value_or("")) co_return;
    problem_ = failure.value_or("");
    if (failure) {
      sandbox::log_warning("no backup: " + *failure);
    } else {
      sandbox::log_event("the backup works again");
    }
  }

  /// Has it copied again, unless the bucket had the only one.
  void forget_archive(const std::string& key, const std::string& object) {
    if (ledger_.is_absent(key)) return;
    Entry entry = ledger_.find(key);
    if (std::erase_if(entry.parts, [&](const auto& part) { return part.second.object == object; }) >
        0) {
      entry.copy = {};
    }
    ledger_.put(key, entry);
    if (key != databases_key) copier_.note_change(key);
  }

  sandbox::Registry& registry_;
  config::Backup settings_;
  Duration retention_;
  Store store_;
  Ledger ledger_;
  Publisher publisher_;
  Copier copier_;
  Fetcher fetcher_;
  std::string problem_;
  Timestamp in_step_at_;
};

}  // namespace

void keep_copies(sandbox::Registry& registry) {
  const std::shared_ptr<const config::Config> config = registry.host().config.current();
  const fs::path records = config->state_dir / "records";
  if (config->backup ||
      (fs::exists(records / Ledger::file_name) && Ledger(records).count_absent() > 0)) {
    registry.host().copies = std::make_shared<Keeper>(registry, *config);
  }
}

}  // namespace sandkeep::backup
