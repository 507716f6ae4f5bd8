#pragma once

#include <map>
#include <string>
#include <vector>

#include "sandkeep/container/images.hpp"

namespace sandkeep::sandbox {

struct ImageUser {
  std::string id;
  std::string account;
  fs::path state_dir;
};

/// By build, the sandboxes that can still wake or be restored, in `state_dir` and in every other
/// that shares the images. Throws if any of their records cannot be read.
std::map<std::string, std::vector<ImageUser>> image_users(const container::Images& images,
                                                          const fs::path& state_dir);

}  // namespace sandkeep::sandbox
