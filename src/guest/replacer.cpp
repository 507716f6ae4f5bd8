#include "sandkeep/guest/replacer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace sandkeep::guest {

std::string Replacer::replace(std::string text) const {
  return replace_until(text, false);
}

std::string Replacer::replace_decided(std::string& pending) const {
  return replace_until(pending, true);
}

std::string Replacer::replace_until(std::string& text, bool more_may_come) const {
  if (rules_.empty()) return std::exchange(text, {});
  struct Match {
    std::size_t at;
    const std::pair<const std::string, std::string>* rule;
  };
  // Each rule's next match is kept, so that the text is searched once for each.
  std::vector<Match> matches;
  matches.reserve(rules_.size());
  for (const auto& rule : rules_) matches.push_back({text.find(rule.first), &rule});

  std::string replaced;
  std::size_t done = 0;
  std::size_t end = more_may_come ? undecided_from(text, 0) : text.size();
  for (;;) {
    const Match first = *std::ranges::min_element(matches, {}, &Match::at);
    if (first.at >= end) break;
    replaced.append(text, done, first.at - done).append(first.rule->second);
    done = first.at + first.rule->first.size();
    if (done > end) end = undecided_from(text, done);
    for (Match& match : matches) {
      if (match.at < done) match.at = text.find(match.rule->first, done);
    }
  }
  replaced.append(text, done, end - done);
  text.erase(0, end);
  return replaced;
}

/// The first place from `start` on where the rest of `text` is the beginning of a longer match.
std::size_t Replacer::undecided_from(std::string_view text, std::size_t start) const {
  std::size_t earliest = text.size();
  for (const auto& [from, to] : rules_) {
    const std::size_t reach = text.size() - std::min(text.size(), from.size() - 1);
    for (std::size_t at = std::max(start, reach); at < earliest; ++at) {
      if (from.starts_with(text.substr(at))) earliest = at;
    }
  }
  return earliest;
}

}  // namespace sandkeep::guest
