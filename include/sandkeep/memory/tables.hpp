#pragma once

// The file of memories, and the queries on it. All of these block.

#include <optional>
#include <vector>

#include "sandkeep/memory/view.hpp"
#include "sandkeep/sandbox/database.hpp"

namespace sandkeep::memory {

using sandbox::Database;
using Notes = std::vector<Note>;

/// A note that a search found. `number` is its row.
struct Hit {
  std::int64_t number = 0;
  /// BM25, in billionths. More is better.
  std::int64_t score = 0;
};

class Tables {
 public:
  /// Refuses a file that a later release wrote. Each change is on disk when it returns.
  explicit Tables(const fs::path& path);

  /// Returns the ID. A text that its author already has in that scope is renewed, and keeps its ID.
  std::string add(const Note& note, std::uint64_t limit);
  void remove(const std::string& id);
  void remove_expired(Timestamp now);
  void transfer(const std::string& from, const std::string& to);

  std::optional<Note> find(const std::string& id);
  Note at(std::int64_t number);
  Notes newest(const View& view, std::int64_t limit);
  Notes preferences(const View& view, std::int64_t limit);

  // `expression` is in the query language of FTS5.

  /// Takes time in proportion to how many notes have each phrase.
  std::vector<Hit> best_matches(const View& view, const std::string& expression,
                                std::int64_t limit);
  /// Unscored, and so stops at `limit`.
  std::vector<Hit> latest_matches(const View& view, const std::string& expression,
                                  std::int64_t limit);
  bool matches(std::int64_t number, const std::string& expression);

 private:
  Notes notes(const char* query, std::initializer_list<Database::Value> values);
  std::vector<Hit> hits(const char* query, const View& view, const std::string& expression,
                        std::int64_t limit);

  Database database_;
};

}  // namespace sandkeep::memory
