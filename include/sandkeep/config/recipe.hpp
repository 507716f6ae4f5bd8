#pragma once

#include <string>

#include "sandkeep/container/image_making.hpp"

namespace sandkeep::config {

/// The file at `name_or_path`, or else the recipe of that name that ships with sandkeep.
fs::path find_recipe(const std::string& name_or_path);

/// Throws for an unknown key or a bad package, with its line.
container::Recipe read_recipe(const fs::path& file);

}  // namespace sandkeep::config
