#pragma once

// What keeps one client from using up what all of them share.

#include <cstdint>
#include <map>
#include <string>

#include "sandkeep/base/rate_limit.hpp"

namespace sandkeep::web {

/// An amount that is shared out, of which no holder gets more than a quarter.
class Pool {
 public:
  /// What one request has of it, until that ends.
  class Share {
   public:
    Share(Pool& pool, std::string holder) : pool_(pool), holder_(std::move(holder)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    /// False, and nothing is taken, if there is not that much.
    [[nodiscard]] bool take(std::uint64_t amount);

   private:
    Pool& pool_;
    std::string holder_;
    std::uint64_t amount_ = 0;
  };

  explicit Pool(std::uint64_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::uint64_t used() const { return used_; }
  [[nodiscard]] std::uint64_t most_for_one() const { return capacity_ / 4; }

 private:
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::map<std::string, std::uint64_t> held_;
};

}  // namespace sandkeep::web
