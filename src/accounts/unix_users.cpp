#include "sandkeep/accounts/unix_users.hpp"

#include <pwd.h>
#include <unistd.h>

#include "sandkeep/accounts/identity.hpp"
#include "sandkeep/base/error.hpp"
#include "sandkeep/base/installation.hpp"

namespace sandkeep::accounts {
namespace {

struct UnixUser {
  std::string name;
  uid_t id = 0;
};

template <typename Key>
Task<std::optional<UnixUser>> look_up(int (*search)(Key, passwd*, char*, std::size_t, passwd**),
                                      Key key) {
  co_return co_await off_loop([&]() -> std::optional<UnixUser> {
    std::string space(64 * kib, '\0');
    passwd entry{};
    passwd* found = nullptr;
    search(key, &entry, space.data(), space.size(), &found);
    if (found == nullptr) return std::nullopt;
    return UnixUser{found->pw_name, found->pw_uid};
  });
}

}  // namespace

Task<std::string> account_of_unix_user(uid_t user) {
  if (user == ::geteuid()) co_return local_account();
  const std::optional<UnixUser> found = co_await look_up(::getpwuid_r, user);
  if (!found || found->name == local_account()) {
    fail(ErrorCode::denied, "Unix user {} has no name of their own on this host.", user);
  }
  require_account_name(found->name);
  co_return found->name;
}

Task<uid_t> unix_user_of(std::string account) {
  if (account == local_account()) co_return ::geteuid();
  const std::optional<UnixUser> found = co_await look_up(::getpwnam_r, account.c_str());
  if (!found) fail(ErrorCode::not_found, "The account {} is no Unix user of this host.", account);
  co_return found->id;
}

}  // namespace sandkeep::accounts
