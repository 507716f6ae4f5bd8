#pragma once

#include <span>
#include <string>

#include "sandkeep/base/files.hpp"
#include "sandkeep/guest/launch.hpp"

namespace sandkeep::guest {

/// Chat apps refuse larger images, and results over about 1 MB.
inline constexpr int max_picture_side = 2000;
inline constexpr std::size_t max_picture_bytes = 400 * kib;

/// Whether a file that starts with these bytes is in a format that can be previewed.
bool is_picture(std::string_view start);

/// The picture as a PNG or JPEG within `max_picture_side` and `max_bytes`.
std::string fit_picture(std::string picture, std::size_t max_bytes);

/// `fit_picture` of a file, in a process of its own: a huge or damaged picture must not take the
/// agent down. Blocks.
std::string preview_picture(const Launcher& launcher, const fs::path& path, std::size_t max_bytes);
int preview_main(std::span<char*> arguments);

}  // namespace sandkeep::guest
