#pragma once

#include <optional>
#include <string>

#include "sandkeep/accounts/identity.hpp"
#include "sandkeep/accounts/store.hpp"
#include "sandkeep/base/json.hpp"

namespace sandkeep::accounts {

struct TokenWishes {
  std::string label;
  /// Zero for a token that lasts until it is revoked.
  Duration lifetime{};
};

/// Bearer tokens of our own. One is its public ID followed by 160 random bits, so a plain digest is
/// enough to keep it from whoever reads the file.
class Tokens {
 public:
  explicit Tokens(Store& store) : store_(store) {}

  /// Whether `text` has the form of one of ours.
  static bool resembles(std::string_view text);
  /// The ID that a token starts with. An ID is its own.
  static std::string id_of(std::string_view token);

  /// Returns the token, which cannot be had again.
  std::string create(const std::string& account, const TokenWishes& wishes);
  /// Nothing unless the token is in force.
  std::optional<Identity> redeem(std::string_view token);
  bool in_force(const std::string& id);
  /// Whether the account ever had one, revoked or not.
  bool any_made(const std::string& account);

  /// Those in force, oldest first.
  Json list();
  /// Returns its account. Throws if there is no such token.
  std::string revoke(const std::string& id);
  void revoke_all(const std::string& account);

 private:
  Store& store_;
};

}  // namespace sandkeep::accounts
