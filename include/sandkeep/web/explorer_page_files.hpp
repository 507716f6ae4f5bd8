#pragma once

#include <span>
#include <string_view>

namespace sandkeep::web::explorer {

struct PageFile {
  std::string_view name;
  std::string_view bytes;
};

/// The files of src/web/page. The build writes its definition.
std::span<const PageFile> page_files();

}  // namespace sandkeep::web::explorer
