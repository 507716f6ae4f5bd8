#pragma once

#include <map>
#include <string>

#include "sandkeep/base/units.hpp"

namespace sandkeep {

/// An allowance for each name, which refills at a steady rate and holds ten seconds' worth.
class RateLimit {
 public:
  /// How long until `name` may make a request. Zero if it may now.
  std::chrono::seconds wait_for(const std::string& name, double per_second, Deadline now);
  void charge(const std::string& name, double cost, Deadline now);

 private:
  struct Debt {
    double amount = 0;
    Deadline as_of;
  };

  std::map<std::string, Debt> debts_;
};

}  // namespace sandkeep
