# Writes OUTPUT, a C++ source with the bytes of FILES.
foreach(file IN LISTS FILES)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "      {\"${file}\", \"${escaped}\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"sandkeep/web/explorer_page_files.hpp\"

std::span<const sandkeep::web::explorer::PageFile> sandkeep::web::explorer::page_files() {
  static constexpr PageFile files[] = {
${entries}  };
  return files;
}
")
