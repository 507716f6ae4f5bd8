# Builds this folder's files into the program, as `explorer::page_files()`.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.css *.html *.js *.svg)
set(source ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
add_custom_command(
  OUTPUT ${source}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${source} -P embed.cmake
  DEPENDS embed.cmake ${files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

add_library(sandkeep_page STATIC ${source})
target_include_directories(sandkeep_page PRIVATE ${PROJECT_SOURCE_DIR}/include)
