#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {

template <typename Key, typename Value>
std::vector<Key> keys_of(const std::map<Key, Value>& map) {
  std::vector<Key> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

/// Whether a list in the configuration has the name, or "*" for all.
inline bool is_listed(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const auto& each) { return each == name || each == "*"; });
}

/// Throws `not_found`, listing the names that there are of this `kind`.
template <typename Value>
const Value& find_named(const std::map<std::string, Value>& map, std::string_view kind,
                        const std::string& name) {
  if (const auto found = map.find(name); found != map.end()) return found->second;
  fail(ErrorCode::not_found, "there is no {0} `{1}`; the {0}s are: {2}", kind, abbreviate(name),
       join(keys_of(map), ", "));
}

}  // namespace sandkeep
