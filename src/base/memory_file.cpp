#include "sandkeep/base/memory_file.hpp"

#include <sys/mman.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/files.hpp"

namespace sandkeep {

Fd memory_file(std::string_view content) {
  Fd file(check(::memfd_create("sandkeep", MFD_CLOEXEC), "make a memory file"));
  write_all(file.get(), content, "a memory file");
  rewound(file);
  return file;
}

int rewound(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return file.get();
}

}  // namespace sandkeep
