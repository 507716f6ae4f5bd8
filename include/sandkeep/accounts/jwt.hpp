#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::accounts {

/// A JSON Web Token, taken apart. Nothing in it is to be believed until a KeySet has signed it.
struct Jwt {
  std::string text;
  std::string algorithm;
  std::string key_id;
  Json claims;

  /// Throws `invalid` for anything but a JWT with an RSA or ECDSA signature.
  static Jwt parse(std::string text);

  /// A claim that is a string; otherwise empty.
  [[nodiscard]] std::string claim(const std::string& name) const;
  [[nodiscard]] bool has_scope(const std::string& scope) const;
  /// Throws `invalid` unless it is a bearer token from `issuer` for `audience`, in force at `now`.
  void require_addressed(const std::string& issuer, const std::string& audience,
                         Timestamp now) const;
};

/// An issuer's public keys.
class KeySet {
 public:
  KeySet() = default;
  /// Leaves out the keys that are not for signatures, are too weak, or are of an unknown kind.
  explicit KeySet(const Json& document);

  [[nodiscard]] bool has(const std::string& key_id) const;
  [[nodiscard]] bool has_signed(const Jwt& token) const;

 private:
  struct Key {
    std::string id;
    /// Empty if the issuer does not tie the key to one.
    std::string algorithm;
    std::shared_ptr<void> material;
  };

  std::vector<Key> keys_;
};

}  // namespace sandkeep::accounts
