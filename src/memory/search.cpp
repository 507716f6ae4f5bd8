// BM25 counts the notes that have each word, so one common word would make a search as slow as the
// file is large. A query's rare words therefore choose and rank the notes, and its common ones only
// add to their scores.

#include "sandkeep/memory/search.hpp"

#include <algorithm>
#include <set>

#include "sandkeep/base/text.hpp"
#include "sandkeep/memory/words.hpp"

namespace sandkeep::memory {
namespace {

constexpr std::size_t max_phrases = 32;
/// A phrase that this many notes have is common.
constexpr std::int64_t common_count = 100;
/// About what BM25 gives for a word that a quarter of all notes have.
constexpr std::int64_t common_score = 1'000'000'000;

/// Those of a query's phrases that some note has, quoted for the index.
struct Phrases {
  std::vector<std::string> rare;
  std::vector<std::string> common;
};

Phrases phrases_in(Tables& tables, const View& view, std::string_view query) {
  Phrases phrases;
  std::set<std::string> tried;
  const auto is_absent = [&](const std::string& words) {
    if (tried.size() == max_phrases || !tried.insert(words).second) return false;
    std::string phrase = '"' + words + '"';
    const std::int64_t count = std::ssize(tables.latest_matches(view, phrase, common_count));
    if (count > 0)
      (count < common_count ? phrases.rare : phrases.common).push_back(std::move(phrase));
    return count == 0;
  };
  for (const Term& term : terms_of(query)) {
    if (is_absent(term.phrase)) std::ranges::for_each(term.parts, is_absent);
  }
  return phrases;
}

std::vector<Hit> by_rare_phrases(Tables& tables, const View& view, const Phrases& phrases,
                                 std::int64_t limit) {
  std::vector<Hit> hits =
      tables.best_matches(view, join(phrases.rare, " OR "), std::max(limit, common_count));
  if (phrases.common.empty()) return hits;
  for (Hit& hit : hits) {
    for (const std::string& phrase : phrases.common) {
      if (tables.matches(hit.number, phrase)) hit.score += common_score;
    }
  }
  std::ranges::sort(hits, std::greater(),
                    [](const Hit& hit) { return std::pair(hit.score, hit.number); });
  // The rare word may be the one that the asker cares least about.
  if (std::ssize(hits) >= limit) return hits;
  for (const Hit& more : tables.latest_matches(view, join(phrases.common, " AND "), limit)) {
    if (std::ranges::count(hits, more.number, &Hit::number) == 0) hits.push_back(more);
  }
  return hits;
}

std::vector<Hit> by_common_phrases(Tables& tables, const View& view, const Phrases& phrases,
                                   std::int64_t limit) {
  if (phrases.common.empty()) return {};
  std::vector<Hit> with_all = tables.best_matches(view, join(phrases.common, " AND "), limit);
  if (!with_all.empty()) return with_all;
  return tables.best_matches(view, join(phrases.common, " OR "), limit);
}

}  // namespace

Notes search_notes(Tables& tables, const View& view, std::string_view query, std::int64_t limit) {
  const Phrases phrases = phrases_in(tables, view, query);
  Notes notes;
  for (const Hit& hit : phrases.rare.empty() ? by_common_phrases(tables, view, phrases, limit)
                                             : by_rare_phrases(tables, view, phrases, limit)) {
    if (std::ssize(notes) == limit) break;
    notes.push_back(tables.at(hit.number));
  }
  return notes;
}

}  // namespace sandkeep::memory
