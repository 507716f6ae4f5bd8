#pragma once

#include <cerrno>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace sandkeep {

/// The values travel between programs of different versions: add to the end only.
enum class ErrorCode : std::uint8_t {
  failed,        ///< The system refused an operation.
  invalid,       ///< The input is wrong or past a limit.
  not_found,     ///< The subject does not exist.
  unavailable,   ///< The same request may work later.
  disconnected,  ///< The other process went away; the request may have taken effect.
  denied,        ///< The caller may not do this.
};

/// The project's one exception. Its message names the cause and is fit to show to a user.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

/// Throws "cannot <operation> <subject>: <reason>" for an errno value.
[[noreturn]] void fail_with_errno(int number, std::string_view operation,
                                  std::string_view subject = {});

/// Passes a system call's result through, or throws for errno if it is negative.
template <typename Result>
Result check(Result result, std::string_view operation, std::string_view subject = {}) {
  if (result < 0) fail_with_errno(errno, operation, subject);
  return result;
}

}  // namespace sandkeep
