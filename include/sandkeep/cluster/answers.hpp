#pragma once

#include <map>

#include "sandkeep/base/json.hpp"
#include "sandkeep/cluster/homes.hpp"

namespace sandkeep::cluster {

/// What several replicas said to one question.
struct Answers {
  std::map<Ordinal, Json> given;
  /// Why each of the others said nothing.
  std::map<Ordinal, std::string> missing;

  /// The items of answers that are lists, or have one as `member`.
  [[nodiscard]] Json items(const char* member = nullptr) const;
  /// "replica 1" or "replicas 1, 2".
  [[nodiscard]] std::string name_missing() const;
  /// A sentence for a list that lacks some replica's part; otherwise empty.
  [[nodiscard]] std::string gap() const;
};

/// The objects in `items` with the greatest member `key`, greatest first. Equal ones keep their
/// order. A negative `limit` gives all.
Json latest_of(Json items, const char* key, std::int64_t limit = -1);

}  // namespace sandkeep::cluster
