#pragma once

// The escapes in URLs.

#include <string>
#include <string_view>

namespace sandkeep {

/// Escapes all but unreserved characters and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
/// Throws for a broken escape.
std::string percent_decode(std::string_view text);

}  // namespace sandkeep
