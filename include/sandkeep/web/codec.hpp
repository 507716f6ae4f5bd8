#pragma once

// HTTP/1.1 as bytes, with no I/O. This is the only user of Beast.

#include <memory>

#include "sandkeep/web/http.hpp"

namespace sandkeep::web {

inline constexpr std::size_t max_head_bytes = 32 * kib;

/// Reads one request. Each `take` removes what it has used from `bytes`, and throws for what is
/// malformed.
class RequestParser {
 public:
  RequestParser();
  ~RequestParser();

  /// Fills in the method, path, query and headers. False if more bytes are needed.
  bool take_head(std::string& bytes, Request& request);
  /// As much of the body as `bytes` holds.
  std::string take_body(std::string& bytes);

  // These are known once the head is taken.
  [[nodiscard]] bool done() const;
  [[nodiscard]] std::optional<std::uint64_t> content_length() const;
  [[nodiscard]] bool keep_alive() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

std::string format_head(Status status, const Headers& headers);
/// Empty `bytes` give the chunk that ends a body.
std::string format_chunk(std::string_view bytes);

}  // namespace sandkeep::web
