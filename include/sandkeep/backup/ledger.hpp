#pragma once

#include <set>

#include "sandkeep/backup/entry.hpp"

namespace sandkeep::backup {

/// What this state folder is to the bucket.
struct Tenure {
  /// The name of its claim; empty until it has one.
  std::string holder;
  /// The last page of the catalogue that it began to write.
  std::int64_t sequence = 0;
  /// If it was restored after a daemon that did not sign off: when that was last heard from.
  std::int64_t silent_since_ms = 0;
  /// The place that another daemon took over from it, which is final.
  std::string superseded_at;
};
SANDKEEP_JSON(Tenure, holder, sequence, silent_since_ms, superseded_at)

/// The catalogue as it should be, kept beside the records.
class Ledger {
 public:
  static constexpr const char* file_name = "backup.db";

  explicit Ledger(const fs::path& records_folder);

  [[nodiscard]] const Tenure& tenure() const { return tenure_; }
  void set_tenure(Tenure tenure);

  /// An empty entry if there is none.
  Entry find(const std::string& key);
  /// Does nothing if the entry is as it was. Objects that it no longer names are discarded.
  void put(const std::string& key, const Entry& entry);
  /// The page that has, or will have, the last change to this entry.
  std::int64_t page_of(const std::string& key);
  /// How many entries have changed since page `sequence`.
  std::int64_t count_changes(std::int64_t sequence);
  void each_change(std::int64_t sequence,
                   const std::function<void(std::string_view key, std::string_view entry)>& visit);

  /// A part that sandboxes share, if any entry has it.
  std::optional<Part> find_shared(const std::string& name);
  /// Each object that an entry names, with that entry's key.
  std::vector<std::pair<std::string, std::string>> uses();
  void discard(std::string object) { discarded_.insert(std::move(object)); }
  /// The discarded objects that no entry names.
  std::vector<std::string> garbage();
  void forget_garbage(const std::vector<std::string>& objects);

  /// Whether a sandbox's files are in the bucket only.
  bool is_absent(const std::string& id);
  /// Last used first.
  std::vector<std::string> absent();
  std::uint64_t count_absent();
  void mark_absent(const std::string& id, std::int64_t last_used_at_ms);
  void mark_present(const std::string& id);

  /// Returns once every change so far would survive a power cut.
  Task<> flush();

 private:
  sandbox::Database database_;
  Tenure tenure_;
  /// Only in memory: the next daemon finds them again by listing the bucket.
  std::set<std::string> discarded_;
};

}  // namespace sandkeep::backup
