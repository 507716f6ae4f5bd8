#pragma once

#include <string>
#include <string_view>

#include "sandkeep/egress/endpoint.hpp"

namespace sandkeep::config {

/// An address whose answers can be trusted: https, or http on this machine.
struct SecureUrl {
  bool tls = true;
  egress::Authority authority;
  /// The path and the query. Empty if the URL ends with its authority.
  std::string target;

  /// Throws for any other text.
  static SecureUrl parse(std::string_view text);

  [[nodiscard]] egress::Endpoint endpoint() const;
  /// The scheme and the authority.
  [[nodiscard]] std::string origin() const;
};

}  // namespace sandkeep::config
