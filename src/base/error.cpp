#include "sandkeep/base/error.hpp"

#include <system_error>

namespace sandkeep {

void fail_with_errno(int number, std::string_view operation, std::string_view subject) {
  fail(number == ENOENT ? ErrorCode::not_found : ErrorCode::failed, "cannot {}{}{}: {}", operation,
       subject.empty() ? "" : " ", subject, std::generic_category().message(number));
}

}  // namespace sandkeep
