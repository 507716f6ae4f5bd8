#include "sandkeep/cluster/answers.hpp"

#include <fmt/ranges.h>

#include "sandkeep/base/keys.hpp"

namespace sandkeep::cluster {

Json Answers::items(const char* member) const {
  Json all = Json::array();
  for (const auto& [replica, answer] : given) {
    const Json& list = member == nullptr ? answer : answer.at(member);
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

std::string Answers::name_missing() const {
  return fmt::format("replica{} {}", missing.size() == 1 ? "" : "s",
                     fmt::join(keys_of(missing), ", "));
}

std::string Answers::gap() const {
  if (missing.empty()) return {};
  return fmt::format(
      "This list may be incomplete: {} of this server cannot be reached just now. What is missing "
      "is not lost; ask again shortly.",
      name_missing());
}

Json latest_of(Json items, const char* key, std::int64_t limit) {
  std::multimap<Json, Json*, std::greater<>> by_key;
  for (Json& item : items) by_key.emplace(item.at(key), &item);
  Json latest = Json::array();
  for (const auto& [value, item] : by_key) {
    if (std::ssize(latest) != limit) latest.push_back(std::move(*item));
  }
  return latest;
}

}  // namespace sandkeep::cluster
