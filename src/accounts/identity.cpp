#include "sandkeep/accounts/identity.hpp"

#include <algorithm>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {

void require_account_name(std::string_view name) {
  constexpr std::size_t max_length = 300;
  const auto allowed = [](char c) { return c > ' ' && c <= '~' && c != '*'; };
  if (!name.empty() && name.size() <= max_length && !name.starts_with('-') &&
      std::ranges::all_of(name, allowed)) {
    return;
  }
  fail(ErrorCode::invalid,
       "{} cannot name an account: use 1 to {} ASCII characters, with no space, no * and no - at "
       "the start",
       dump_json(abbreviate(name)), max_length);
}

}  // namespace sandkeep::accounts
