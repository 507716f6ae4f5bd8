#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace sandkeep::guest {

/// Replaces several strings in one pass. Of two that start at one place, the longer wins.
class Replacer {
 public:
  void add(std::string from, std::string to) { rules_.emplace(std::move(from), std::move(to)); }

  [[nodiscard]] std::string replace(std::string text) const;

  /// For text that comes in pieces. Takes from `pending` all but an end that the next piece could
  /// make into a match.
  std::string replace_decided(std::string& pending) const;

 private:
  std::string replace_until(std::string& text, bool more_may_come) const;
  [[nodiscard]] std::size_t undecided_from(std::string_view text, std::size_t start) const;

  /// A string comes before its own prefixes.
  std::map<std::string, std::string, std::greater<>> rules_;
};

}  // namespace sandkeep::guest
