#include "sandkeep/backup/publisher.hpp"

#include "sandkeep/backup/databases.hpp"
#include "sandkeep/base/error.hpp"

namespace sandkeep::backup {
namespace {

// Earlier pages, and what they say of deleted sandboxes, go when a full one is written.
constexpr std::int64_t max_pages = 500;
constexpr Duration max_page_age = std::chrono::hours(24);

}  // namespace

Publisher::Publisher(const Store& store, Ledger& ledger, fs::path records_folder, Duration lease)
    : store_(store), ledger_(ledger), records_folder_(std::move(records_folder)), lease_(lease) {}

Task<> Publisher::publish(bool insist) {
  const Turnstile::Turn turn = co_await turns_.enter();
  const auto databases_changed = [&] {
    if (!insist && Deadline::clock::now() < databases_rest_until_) return false;
    return ledger_.find(databases_key).parts[databases_key].fingerprint !=
           fingerprint_databases(records_folder_);
  };
  const bool renewing = Deadline::clock::now() >= renew_at_;
  const bool news = ledger_.count_changes(committed_) > 0 || databases_changed();
  if (released_ || (holding_ && !insist && !renewing && !news)) co_return;

  try {
    const Listing listing = co_await confirm_place();
    const std::string holder = ledger_.tenure().holder;
    if (renewing || !listing.holders.contains(holder)) {
      co_await off_loop([&] { write_claim(store_, holder, lease_); });
      renew_at_ = deadline_in(lease_ / 4);
    }
    // As at the start, or if the bucket has been emptied.
    const bool unknown = !last_full_ || !listing.pages.contains(*last_full_);
    if (unknown) co_await compare_archives();
    if (databases_changed()) co_await copy_databases();
    co_await commit(unknown || std::ssize(listing.pages) > max_pages ||
                    Deadline::clock::now() >= full_page_at_);
    holding_ = true;
  } catch (const std::exception&) {
    holding_ = false;
    throw;
  }
}

Task<> Publisher::release() {
  const Turnstile::Turn turn = co_await turns_.enter();
  if (!holding_) co_return;
  co_await off_loop([&] { write_claim(store_, ledger_.tenure().holder, Duration::zero()); });
  released_ = true;
}

Task<Listing> Publisher::confirm_place() {
  refuse_if_superseded();
  Listing listing = co_await off_loop([&] { return Listing(store_); });
  Tenure tenure = ledger_.tenure();
  if (listing.holders.empty()) {
    if (tenure.holder.empty()) tenure.holder = listing.next_holder();
    ledger_.set_tenure(tenure);
    co_await ledger_.flush();
    co_return listing;
  }
  if (!listing.holders.contains(tenure.holder)) {
    fail(ErrorCode::denied,
         "{} holds the copies of another state folder; give this one a prefix of its own",
         store_.address());
  }
  // A page that we never began comes from a clone of this state folder.
  const bool cloned =
      listing.pages.lower_bound({tenure.holder, tenure.sequence + 1}) != listing.pages.end();
  if (cloned || *listing.holders.rbegin() != tenure.holder) {
    tenure.superseded_at = store_.address();
    ledger_.set_tenure(tenure);
    refuse_if_superseded();
  }
  co_return listing;
}

bool Publisher::superseded() const {
  const std::string& place = ledger_.tenure().superseded_at;
  return !place.empty() && place == store_.address();
}

void Publisher::refuse_if_superseded() const {
  if (!superseded()) return;
  fail(ErrorCode::denied, "another daemon has taken over {}, and its sandboxes", store_.address());
}

Task<> Publisher::compare_archives() {
  const auto uses = ledger_.uses();
  const std::set<std::string> stored =
      co_await off_loop([&] { return store_.list(archives_folder); });
  for (const auto& [object, key] : uses) {
    if (!stored.contains(object)) on_missing(key, object);
  }
  // What a crash left. Later on, an archive that no entry names may be one that is under way.
  if (std::exchange(swept_, true)) co_return;
  std::set<std::string> strays = stored;
  for (const auto& [object, key] : uses) strays.erase(object);
  for (const std::string& object : strays) ledger_.discard(object);
}

Task<> Publisher::copy_databases() {
  const Part part{new_archive_name(databases_key), fingerprint_databases(records_folder_)};
  ledger_.discard(part.object);  // Unless the entry comes to name it.
  const Deadline began = Deadline::clock::now();
  co_await off_loop([&] { pack_databases(records_folder_, store_, part.object); });
  // Large ones that keep changing take at most a fifth of the time.
  databases_rest_until_ = began + 5 * (Deadline::clock::now() - began);
  ledger_.put(databases_key, {.parts = {{databases_key, part}}});
}

Task<> Publisher::commit(bool full) {
  std::vector<std::string> garbage = ledger_.garbage();
  if (full || ledger_.count_changes(committed_) > 0) {
    Tenure tenure = ledger_.tenure();
    const Page page{tenure.holder, ++tenure.sequence, full};
    ledger_.set_tenure(std::move(tenure));
    co_await ledger_.flush();
    co_await off_loop([&] {
      Ledger reader(records_folder_);
      write_page(store_, page, reader, committed_);
    });
    committed_ = page.sequence;
    if (full) {
      last_full_ = page;
      full_page_at_ = deadline_in(max_page_age);
    }
  }
  if (full || !garbage.empty()) co_await remove(std::move(garbage));
}

/// A successor writes its claim before it reads the catalogue. So if there is none now, any will
/// read the page that was just written, and will not miss what is deleted here.
Task<> Publisher::remove(std::vector<std::string> garbage) {
  const Listing listing = co_await confirm_place();
  for (const Page& page : listing.pages) {
    if (page < last_full_) garbage.push_back(page.object());
  }
  if (garbage.empty()) co_return;
  co_await off_loop([&] { store_.remove(garbage); });
  ledger_.forget_garbage(garbage);
}

}  // namespace sandkeep::backup
