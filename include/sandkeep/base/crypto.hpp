#pragma once

// Inline, so that the static agent, which has no use for these, links without OpenSSL.

#include <string>
#include <string_view>

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "sandkeep/base/error.hpp"

namespace sandkeep {

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* writable_bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

inline std::string sha256(std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (::SHA256(bytes_of(message), message.size(), writable_bytes_of(digest)) == nullptr) {
    fail(ErrorCode::failed, "OpenSSL has no SHA-256");
  }
  return digest;
}

inline std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message),
             message.size(), writable_bytes_of(digest), nullptr) == nullptr) {
    fail(ErrorCode::failed, "OpenSSL has no HMAC with SHA-256");
  }
  return digest;
}

inline std::string random_bytes(int count) {
  std::string bytes(count, '\0');
  if (::RAND_bytes(writable_bytes_of(bytes), count) != 1) {
    fail(ErrorCode::failed, "OpenSSL has no random numbers");
  }
  return bytes;
}

inline std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

inline bool equal_in_constant_time(std::string_view one, std::string_view other) {
  return one.size() == other.size() && ::CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace sandkeep
