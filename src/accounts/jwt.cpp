#include "sandkeep/accounts/jwt.hpp"

#include <cjose/cjose.h>

#include <algorithm>
#include <array>

#include <fmt/ranges.h>
#include <openssl/err.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::accounts {
namespace {

constexpr std::size_t max_keys = 64;
constexpr std::size_t least_rsa_bits = 2048;
/// How far the issuer's clock may be ahead. None is allowed on expiry, where a client can renew.
constexpr double clock_skew_seconds = 60;

/// Neither `none` nor HMAC, whose key would be what the issuer publishes.
constexpr std::array<std::string_view, 9> algorithms{"RS256", "RS384", "RS512", "PS256", "PS384",
                                                     "PS512", "ES256", "ES384", "ES512"};

std::string text_at(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

/// Whether `value` is `wanted`, or a list that has it.
bool is_or_has(const Json& value, const std::string& wanted) {
  return value.is_array() ? std::ranges::count(value, Json(wanted)) > 0 : value == wanted;
}

/// Null unless `part` is base64url of JSON.
Json decode_part(std::string_view part) {
  std::string standard(part);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  try {
    return parse_json(decode_base64(standard));
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

Jwt Jwt::parse(std::string text) {
  const std::vector<std::string_view> parts = split(text, '.');
  const bool well_formed = parts.size() == 3 && std::ranges::count(text, '.') == 2 &&
                           std::ranges::all_of(text, [](unsigned char c) {
                             return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
                           });
  const Json header = well_formed ? decode_part(parts[0]) : Json();
  Json claims = well_formed ? decode_part(parts[1]) : Json();
  if (!header.is_object() || !claims.is_object()) {
    fail(ErrorCode::invalid, "the token is neither one of sandkeep's nor a signed JWT");
  }
  if (std::ranges::count(algorithms, text_at(header, "alg")) == 0 || header.contains("crit")) {
    fail(ErrorCode::invalid, "a JWT must be signed with {}, and need no extension",
         fmt::join(algorithms, ", "));
  }
  return {std::move(text), text_at(header, "alg"), text_at(header, "kid"), std::move(claims)};
}

std::string Jwt::claim(const std::string& name) const {
  return text_at(claims, name);
}

bool Jwt::has_scope(const std::string& scope) const {
  // Entra ID and Okta call the claim `scp`.
  return std::ranges::any_of(std::array{"scope", "scp"}, [&](const char* name) {
    const std::string words = claim(name);
    return std::ranges::count(split(words, ' '), scope) > 0 ||
           is_or_has(claims.value(name, Json()), scope);
  });
}

void Jwt::require_addressed(const std::string& issuer, const std::string& audience,
                            Timestamp now) const {
  if (claim("iss") != issuer) fail(ErrorCode::invalid, "the token's issuer is not {}", issuer);
  if (!is_or_has(claims.value("aud", Json()), audience)) {
    fail(ErrorCode::invalid, "the token's audience is not {}", audience);
  }
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  const Json expiry = claims.value("exp", Json());
  if (!expiry.is_number()) fail(ErrorCode::invalid, "the token has no expiry");
  if (expiry.get<double>() <= seconds) fail(ErrorCode::invalid, "the token has expired");
  const Json start = claims.value("nbf", Json(0));
  if (!start.is_number() || start.get<double>() > seconds + clock_skew_seconds) {
    fail(ErrorCode::invalid, "the token is not valid yet");
  }
  if (claims.contains("cnf")) {
    fail(ErrorCode::invalid, "the token is bound to a client's key, and is no bearer token");
  }
}

KeySet::KeySet(const Json& document) {
  for (const Json& entry : document.value("keys", Json::array())) {
    const std::string kind = text_at(entry, "kty");
    const bool signs = !entry.contains("use") || entry["use"] == "sig";
    if (!signs || (kind != "RSA" && kind != "EC") || keys_.size() == max_keys) continue;
    const std::string text = dump_json(entry);
    cjose_jwk_t* key = cjose_jwk_import(text.data(), text.size(), nullptr);
    if (key == nullptr) continue;
    std::shared_ptr<cjose_jwk_t> material(key, cjose_jwk_release);
    if (kind == "RSA" && cjose_jwk_get_keysize(key, nullptr) < least_rsa_bits) continue;
    keys_.push_back({text_at(entry, "kid"), text_at(entry, "alg"), std::move(material)});
  }
  ::ERR_clear_error();
}

bool KeySet::has(const std::string& key_id) const {
  return std::ranges::count(keys_, key_id, &Key::id) > 0;
}

bool KeySet::has_signed(const Jwt& token) const {
  const bool verified = std::ranges::any_of(keys_, [&](const Key& key) {
    if (!token.key_id.empty() && token.key_id != key.id) return false;
    if (!key.algorithm.empty() && key.algorithm != token.algorithm) return false;
    const std::unique_ptr<cjose_jws_t, void (*)(cjose_jws_t*)> signature(
        cjose_jws_import(token.text.data(), token.text.size(), nullptr), cjose_jws_release);
    return signature && cjose_jws_verify(signature.get(),
                                         static_cast<cjose_jwk_t*>(key.material.get()), nullptr);
  });
  // What a failure leaves there would be blamed on the next TLS connection.
  ::ERR_clear_error();
  return verified;
}

}  // namespace sandkeep::accounts
