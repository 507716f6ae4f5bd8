#pragma once

#include "sandkeep/backup/catalog.hpp"

namespace sandkeep::backup {

/// Keeps the claim alive and the bucket's catalogue like the ledger. Archives count only once a
/// page names them, and are deleted only once a later page no longer does.
class Publisher {
 public:
  Publisher(const Store& store, Ledger& ledger, fs::path records_folder, Duration lease);

  /// Called with the key of each entry whose archive the bucket turns out to lack.
  std::function<void(const std::string& key, const std::string& object)> on_missing;

  /// Asks the bucket only if there is something to tell it, or if `insist`.
  Task<> publish(bool insist);
  /// Lets another daemon take the place at once. Nothing is published afterwards.
  Task<> release();

  /// Whether the last attempt showed that the place is ours, so that archives may be written.
  [[nodiscard]] bool holding() const { return holding_; }
  /// Whether another daemon has these sandboxes now.
  [[nodiscard]] bool superseded() const;
  /// The last page that is known to be in the bucket.
  [[nodiscard]] std::int64_t committed() const { return committed_; }

 private:
  Task<Listing> confirm_place();
  void refuse_if_superseded() const;
  Task<> compare_archives();
  Task<> copy_databases();
  Task<> commit(bool full);
  Task<> remove(std::vector<std::string> garbage);

  const Store& store_;
  Ledger& ledger_;
  fs::path records_folder_;
  Duration lease_;
  Turnstile turns_;
  bool holding_ = false;

  bool released_ = false;
  bool swept_ = false;
  std::int64_t committed_ = -1;
  std::optional<Page> last_full_;
  Deadline renew_at_;
  Deadline full_page_at_;
  Deadline databases_rest_until_;
};

}  // namespace sandkeep::backup
