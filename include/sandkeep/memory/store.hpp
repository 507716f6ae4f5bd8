#pragma once

#include <optional>

#include "sandkeep/base/async.hpp"
#include "sandkeep/memory/tables.hpp"

namespace sandkeep::memory {

inline constexpr std::size_t max_query_bytes = 2000;
inline constexpr std::int64_t max_listed = 1000;

/// A daemon's memories. Calls take turns off the event loop, and cost nothing until the first note
/// has made the file.
class Store {
 public:
  explicit Store(fs::path path);

  [[nodiscard]] bool in_use() const { return in_use_; }

  /// Gives the note its ID and its dates. It is on disk when this returns it.
  Task<Note> add(Note note, config::MemoryScope settings);
  /// Best first.
  Task<Notes> search(View view, std::string query, std::int64_t limit);
  /// Newest first.
  Task<Notes> preferences(View view, std::int64_t limit);

  /// For people, who also see what the settings hide from a model: `memories`, newest first or by
  /// `query`, and whether there are `more`. An empty `scope` means both.
  Task<Json> list(std::string account, std::string scope, std::string query, std::int64_t limit);
  /// Another account's personal note looks like an unknown one.
  Task<> remove(std::string account, std::string id);
  Task<> transfer(std::string from, std::string to);

 private:
  /// Does nothing while there is no file.
  Task<> with_tables(std::function<void(Tables&)> work);

  fs::path path_;
  bool in_use_;
  std::optional<Tables> tables_;
  Turnstile turns_;
};

}  // namespace sandkeep::memory
