#pragma once

#include <set>
#include <string>
#include <vector>

#include "sandkeep/config/config.hpp"

namespace sandkeep::backup {

/// One replica's place in the bucket. An object appears whole or not at all. Every method blocks,
/// may be called from any thread, and throws `unavailable` with a reason that names the place.
class Store {
 public:
  /// If `config` has no `[backup]`, every request fails, and says so.
  explicit Store(const config::Config& config);

  [[nodiscard]] std::string address() const;

  /// The names of the objects in `folder`, which start with it.
  [[nodiscard]] std::set<std::string> list(const std::string& folder) const;
  /// Stores what is left to read of `source`. `bytes` is about the most that this will be.
  void put(const std::string& name, const Fd& source, std::uint64_t bytes = 0) const;
  /// Writes nothing if there is no such object.
  void get(const std::string& name, const Fd& target) const;
  /// Writes those that exist, one after the other, in any order.
  void get_all(const std::vector<std::string>& names, const Fd& target) const;
  void remove(const std::vector<std::string>& names) const;

 private:
  [[nodiscard]] std::string remote(const std::string& name) const;
  void request(std::vector<std::string> words, std::map<int, int> streams) const;

  std::optional<config::Bucket> bucket_;
  egress::Upstream upstream_;
};

}  // namespace sandkeep::backup
