# What the program needs at run time lies at a fixed place relative to it, built or installed.
set(SANDKEEP_SUPPORT lib/sandkeep)
set(SANDKEEP_SUPPORT_DIR ${PROJECT_BINARY_DIR}/${SANDKEEP_SUPPORT})

# Copies the files under the current folder that match the patterns into the support folder. They
# are installed one by one, since that folder may still hold files of earlier builds.
function(sandkeep_support_files destination)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  foreach(file IN LISTS files)
    configure_file(${file} ${SANDKEEP_SUPPORT_DIR}/${destination}/${file} COPYONLY)
    cmake_path(SET installed NORMALIZE ${SANDKEEP_SUPPORT}/${destination}/${file})
    cmake_path(GET installed PARENT_PATH folder)
    file(STRINGS ${file} first_line LIMIT_COUNT 1)
    if(first_line MATCHES "^#!")
      install(PROGRAMS ${file} DESTINATION ${folder})
    else()
      install(FILES ${file} DESTINATION ${folder})
    endif()
  endforeach()
endfunction()
