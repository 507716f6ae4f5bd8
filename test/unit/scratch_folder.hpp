#pragma once

#include "sandkeep/base/files.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {

struct ScratchFolder {
  ScratchFolder() { fs::create_directory(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path = fs::temp_directory_path() / ("sandkeep-test-" + random_token(8));
};

}  // namespace sandkeep
