#pragma once

#include <filesystem>
#include <string_view>

namespace sandkeep {

inline constexpr std::string_view unknown_media_type = "application/octet-stream";

/// By the name's extension. A browser runs the scripts in some of these types, HTML and SVG above
/// all, so a sandbox's file must not be served to one under its type without a guard.
std::string_view media_type_of(const std::filesystem::path& name);

}  // namespace sandkeep
