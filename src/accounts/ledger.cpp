#include "sandkeep/accounts/ledger.hpp"

#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

constexpr const char* changes_service = "account changes";
constexpr const char* catch_up_service = "copy account changes";
constexpr const char* bind_service = "bind account";

}  // namespace

Ledger::Ledger(Store& store, Roster& roster, cluster::Peers& peers)
    : store_(store), roster_(roster), peers_(peers), epoch_(random_token(16)) {
  peers.offer_task(bind_service, std::bind_front(&Ledger::bind_here, this));
}

void Ledger::begin(Transfer transfer) {
  if (!peers_.enabled()) return;
  transfer_ = std::move(transfer);
  record_changes();
  peers_.offer_answer(changes_service, std::bind_front(&Ledger::changes_since, this));
  peers_.offer_task(catch_up_service, [this](const Json& replica) { return copy_from(replica); });
  first_round_.emplace(copy_from_all());
  start(keep_copying());
}

Task<> Ledger::first_round() {
  if (first_round_ && !first_round_->done()) co_await first_round_->wait();
}

Task<> Ledger::keep_copying() {
  for (;;) {
    co_await sleep_for(std::chrono::seconds(1));
    // Not awaited, so that a replica which hangs delays no other's news.
    const Pending<bool> round(copy_from_all());
  }
}

Task<bool> Ledger::copy_from_all() {
  std::vector<Pending<Json>> copies;
  for (const cluster::Ordinal replica : peers_.ordinals()) {
    if (replica == peers_.self() || sources_[replica].turns.occupied()) continue;
    copies.emplace_back(copy_from(replica));
  }
  for (const Pending<Json>& copy : copies) co_await copy.wait();
  co_return true;
}

Task<Json> Ledger::copy_from(cluster::Ordinal replica) {
  const Turnstile::Turn turn = co_await sources_[replica].turns.enter();
  for (Json& cursor = sources_[replica].cursor;;) {
    const Json changes =
        co_await peers_.ask(replica, changes_service, cursor, deadline_in(cluster::list_patience));
    if (changes.at("cursor") == cursor) co_return Json();
    co_await follow_renewals(changes.at("accounts"));
    if (merge(changes, replica == cluster::keeper)) co_await store_.secure();
    cursor = changes.at("cursor");
  }
}

/// A replica that was away when NAME became NAME~N still has the old account's sandboxes as NAME's.
Task<> Ledger::follow_renewals(Json rows) {
  for (const Json& row : rows) {
    const std::string past = row.at("name");
    if (!past.contains('~') || row.at("removed_at") == 0 || roster_.find(past)) continue;
    const std::optional<Account> own = roster_.find(past.substr(0, past.rfind('~')));
    if (own && row.at("created_at") == in_ms(own->created_at)) co_await transfer_(own->name, past);
  }
}

Task<std::string> Ledger::spread() {
  const cluster::Answers answers = co_await peers_.ask_others(catch_up_service, peers_.self());
  if (answers.missing.empty()) co_return "";
  co_return fmt::format(
      "The change has not reached {}. A replica takes it up as it starts, or within 2 seconds of "
      "reaching one that has it.",
      answers.name_missing());
}

Task<std::string> Ledger::bind(std::string account, std::string subject) {
  const Json request = {{"account", account}, {"subject", subject}};
  co_return (co_await peers_.ask(cluster::keeper, bind_service, request)).get<std::string>();
}

Task<Json> Ledger::bind_here(Json request) {
  co_await first_round();
  Account account = roster_.enrol(request.at("account"));
  if (account.subject.empty()) {
    account.subject = request.at("subject");
    ++account.version;
    roster_.save(account);
  }
  co_return account.subject;
}

}  // namespace sandkeep::accounts
