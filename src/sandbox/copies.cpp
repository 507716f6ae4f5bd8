#include "sandkeep/sandbox/copies.hpp"

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::sandbox {

std::string describe_problems(const CopiesReport& report) {
  if (!report.problem.empty()) return "Nothing can be copied now: " + report.problem;
  std::string text;
  for (const auto& [id, reason] : report.failed) {
    append_line(text, fmt::format("{} cannot be copied: {}", id, reason));
  }
  return text;
}

}  // namespace sandkeep::sandbox
