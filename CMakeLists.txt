cmake_minimum_required(VERSION 3.25)
project(sandkeep VERSION 0.1.0 LANGUAGES CXX)

option(SANDKEEP_TESTS "Build the unit tests" OFF)
include(cmake/toolchain.cmake)
include(cmake/sanitizers.cmake)

find_package(Boost 1.83 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)

# What the program needs at run time lies at a fixed place relative to it.
set(SANDKEEP_SUPPORT_DIR ${PROJECT_BINARY_DIR}/lib/sandkeep)

# Declares the static library of one layer from the sources in the current folder.
function(sandkeep_layer name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(sandkeep_${name} STATIC ${sources})
  target_link_libraries(sandkeep_${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL base)
    target_precompile_headers(sandkeep_${name} REUSE_FROM sandkeep_base)
  endif()
endfunction()

# Copies the files under the current folder that match the patterns into the support folder.
function(sandkeep_support_files destination)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  foreach(file IN LISTS files)
    configure_file(${file} ${SANDKEEP_SUPPORT_DIR}/${destination}/${file} COPYONLY)
  endforeach()
endfunction()

# Lowest first: a layer depends only on those before it.
foreach(layer base mcp egress git guest container config skills connectors sandbox memory accounts tools web transport cli)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(skills)

if(SANDKEEP_TESTS)
  add_subdirectory(test/unit)
  add_subdirectory(test/fuzz)
endif()
if(SANDKEEP_SANITIZE)
  add_subdirectory(test/sanitizers)
endif()
