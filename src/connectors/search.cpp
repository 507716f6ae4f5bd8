#include "sandkeep/connectors/search.hpp"

#include <cmath>
#include <set>

#include "sandkeep/base/text.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t max_query_bytes = 500;
constexpr std::size_t max_description_searched = 2000;

/// Lower-case words, each after a space. It splits "readFile" and "read_file" alike.
std::string spaced_words(std::string_view text) {
  std::string words = " ";
  bool after_lower = false;
  for (const unsigned char letter : text) {
    if (std::exchange(after_lower, std::islower(letter) != 0) && std::isupper(letter) != 0) {
      words += ' ';
    }
    const bool in_word = letter > 127 || std::isalnum(letter) != 0;
    words += in_word ? static_cast<char>(std::tolower(letter)) : ' ';
  }
  return words;
}

/// Each matches the start of a word, and a plural finds its singular.
std::set<std::string> stems_in(std::string_view query) {
  const std::string words = spaced_words(utf8_prefix(query, max_query_bytes));
  std::set<std::string> stems;
  for (std::string_view word : split(words, ' ')) {
    if (word.size() > 3 && word.ends_with('s')) word.remove_suffix(1);
    stems.insert(fmt::format(" {}", word));
  }
  return stems;
}

struct Candidate {
  RemoteTool tool;
  std::string name_words;
  std::string all_words;
  double score = 0;
};

/// A rare word counts for more, and a word in the name three times as much.
void score_for(const std::string& stem, std::vector<Candidate>& candidates) {
  const auto has_stem = [&](const Candidate& each) { return each.all_words.contains(stem); };
  const auto holders = static_cast<double>(std::ranges::count_if(candidates, has_stem));
  for (Candidate& each : candidates) {
    if (!has_stem(each)) continue;
    const double weight = std::log(1 + static_cast<double>(candidates.size()) / holders);
    each.score += each.name_words.contains(stem) ? 3 * weight : weight;
  }
}

}  // namespace

std::vector<RemoteTool> search_tools(const std::vector<Offer>& offers, std::string_view query) {
  std::vector<Candidate> candidates;
  for (const Offer& offer : offers) {
    for (RemoteTool tool : offer.tools) {
      const bool named = tool.name == trim(query);
      tool.name = offer.connector + "." + tool.name;
      if (tool.name == trim(query)) return {tool};
      const std::string name_words = spaced_words(tool.name);
      std::string all_words =
          name_words + spaced_words(utf8_prefix(tool.description, max_description_searched));
      candidates.push_back({std::move(tool), name_words, std::move(all_words), named ? 1e6 : 0});
    }
  }
  const std::set<std::string> stems = stems_in(query);
  for (const std::string& stem : stems) score_for(stem, candidates);
  std::ranges::sort(candidates, [](const Candidate& one, const Candidate& other) {
    return std::tie(other.score, one.tool.name) < std::tie(one.score, other.tool.name);
  });
  std::vector<RemoteTool> found;
  for (Candidate& each : candidates) {
    if (stems.empty() || each.score > 0) found.push_back(std::move(each.tool));
  }
  return found;
}

}  // namespace sandkeep::connectors
