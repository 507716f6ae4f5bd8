#pragma once

#include <string>
#include <vector>

#include "sandkeep/config/config.hpp"

namespace sandkeep::cli {

enum class Verdict : std::uint8_t { ok, warning, problem };
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::ok, "ok"},
                                       {Verdict::warning, "warning"},
                                       {Verdict::problem, "problem"}})

struct Finding {
  std::string subject;
  Verdict verdict = Verdict::ok;
  std::string detail;
  /// The command that mends it.
  std::string remedy;
};
SANDKEEP_JSON(Finding, subject, verdict, detail, remedy)

/// The command that moves an ordinary user's daemon under systemd's user manager.
std::string user_service_remedy();

/// What can be learned without starting anything.
std::vector<Finding> check_host(const config::Config& config);

}  // namespace sandkeep::cli
