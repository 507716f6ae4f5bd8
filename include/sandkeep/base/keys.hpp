#pragma once

#include <map>
#include <vector>

namespace sandkeep {

template <typename Key, typename Value>
std::vector<Key> keys_of(const std::map<Key, Value>& map) {
  std::vector<Key> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

}  // namespace sandkeep
